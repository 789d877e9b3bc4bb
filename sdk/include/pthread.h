#error "bareperf runs a program alone on one CPU: there are no threads"
