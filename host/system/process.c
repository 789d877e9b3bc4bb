#include "host/system/process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "lib/util/message.h"

#define ECHO_MS 100

static volatile sig_atomic_t caught, last_signal;

void arguments_add(arguments *vector, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    *vector_add(vector) = format_string_list(format, values);
    va_end(values);
}

void arguments_free(arguments *vector)
{
    for (size_t i = 0; i < vector->count; i++)
        free(vector->items[i]);
    free(vector->items);
}

static _Noreturn void become(char **command, const int streams[3], pid_t parent, int report)
{
    setpgid(0, 0);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent) {
        for (int stream = 0; stream < 3; stream++)
            dup2(streams[stream], stream);
        execvp(command[0], command);
    }
    int error = errno;
    _exit(write(report, &error, sizeof error) < 0 ? 126 : 127);
}

pid_t process_start(arguments *command, int input, int output, int errors)
{
    int report[2], error = 0;
    if (pipe2(report, O_CLOEXEC) != 0) {
        complain("cannot make a pipe: %s", strerror(errno));
        return -1;
    }
    *vector_add(command) = NULL;
    command->count--;

    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0)
        become(command->items, (int[]){input, output, errors}, parent, report[1]);
    error = child < 0 ? errno : 0;
    close(report[1]);
    /* The pipe closes unwritten when the exec succeeds. */
    if (child > 0 && TEMP_FAILURE_RETRY(read(report[0], &error, sizeof error)) > 0)
        waitpid(child, NULL, 0);
    close(report[0]);
    if (error)
        complain("cannot run %s: %s", command->items[0], strerror(error));
    return error ? -1 : child;
}

bool process_wait(pid_t child)
{
    int status = 0;
    do {
        if (caught)
            kill(-child, SIGTERM); /* not SIGKILL, so that a compiler removes its temporary files */
    } while (waitpid(child, &status, 0) < 0 && errno == EINTR);
    return WIFEXITED(status) && WEXITSTATUS(status) == 0;
}

bool process_run(arguments *command, int input, int output, int errors)
{
    const pid_t child = process_start(command, input, output, errors);
    return child > 0 && process_wait(child);
}

/* The child is reaped last, so that its group's ID cannot have gone to another process. */
void process_end(pid_t child, int grace_ms)
{
    kill(-child, SIGTERM);
    for (int waited = 0; waited < grace_ms; waited++) {
        siginfo_t ended = {0};
        if (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid)
            break;
        usleep(1000);
    }
    kill(-child, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
}

const char *cross_prefix(void)
{
    const char *prefix = getenv("CROSS");
    return prefix && *prefix ? prefix : "x86_64-linux-gnu-";
}

/* timeout(1) sends its signal twice, to its child and to the group. That is no second Ctrl-C. */
static void count_signal(int number)
{
    static int64_t last_ms;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
    caught += !caught || now_ms - last_ms >= ECHO_MS;
    last_ms = now_ms;
    last_signal = number;
}

static void do_nothing(int number)
{
    (void)number;
}

/* A reader that closes its pipe must not cost the results. Children would inherit SIG_IGN, but not a handler.
 */
void signals_catch(void)
{
    signal(SIGPIPE, do_nothing);
    struct sigaction action = {.sa_handler = count_signal}, hangup;
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* as under nohup */
        sigaction(SIGHUP, &action, NULL);
}

unsigned signals_caught(void)
{
    return (unsigned)caught;
}

void signals_obey(void)
{
    if (!caught)
        return;
    complain("interrupted");
    signal(last_signal, SIG_DFL);
    raise(last_signal);
}
