#include "host/targets/vm.h"

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "host/system/files.h"
#include "lib/base/bits.h"

#define EXIT_GRACE_MS 2000
#define ERROR_BYTES   800U
#define KVM_FAILURE   "KVM internal error"

enum status vm_start(struct vm *vm, arguments *command, int input, int output)
{
    vm->errors = memory_file(NULL, 0);
    vm->errors_end = ERROR_BYTES;
    vm->process = process_start(command, input, output, vm->errors);
    if (vm->process > 0)
        return STATUS_OK;
    close(vm->errors);
    return STATUS_FAILED;
}

bool vm_is_running(struct vm *vm)
{
    char text[4096];
    if (vm->process && waitpid(vm->process, NULL, WNOHANG) == vm->process)
        vm->process = 0;
    const ssize_t size = pread(vm->errors, text, sizeof text, 0);
    return vm->process && !(size > 0 && memmem(text, (size_t)size, KVM_FAILURE, strlen(KVM_FAILURE)));
}

void vm_show_errors(const struct vm *vm)
{
    char text[ERROR_BYTES];
    const ssize_t size = pread(vm->errors, text, min_u64(sizeof text, (uint64_t)vm->errors_end), 0);
    if (size > 0)
        remark("%.*s", (int)size, text);
}

void vm_stop(struct vm *vm)
{
    if (!vm->process)
        return;
    vm->errors_end = lseek(vm->errors, 0, SEEK_END); /* it goes on to say that it got our signal */
    process_end(vm->process, EXIT_GRACE_MS);
    vm->process = 0;
}

void vm_end(struct vm *vm)
{
    vm_stop(vm);
    close(vm->errors);
}
