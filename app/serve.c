#include "app/serve.h"

#include <stdio.h>
#include <string.h>

#include "app/input.h"
#include "app/local_guest.h"
#include "app/upload.h"
#include "lib/job/channel.h"
#include "runtime/console.h"
#include "runtime/machine.h"

#define ESCAPE    0x1BU
#define DELETE    0x7FU
#define KILL_LINE 0x15U

struct editor {
    char *line;
    size_t capacity, length;
    bool in_escape, too_long;
};

static bool is_from_host(const struct editor *editor)
{
    return editor->length && editor->line[0] == '@';
}

static void echo(const struct editor *editor, const char *text)
{
    if (!is_from_host(editor))
        console_text(text, strlen(text));
}

static void edit(struct editor *editor, uint8_t byte)
{
    if (byte == ESCAPE || editor->in_escape) {
        /* An arrow or function key: ESC, perhaps [ or O and digits, and a letter or ~. */
        editor->in_escape = byte < 'A' || byte == '[' || byte == 'O';
    } else if (byte == '\b' || byte == DELETE || byte == KILL_LINE) {
        for (size_t left = byte == KILL_LINE || !editor->length ? 0 : editor->length - 1;
             editor->length > left; editor->length--)
            echo(editor, "\b \b");
    } else if (editor->length + 1 == editor->capacity) {
        editor->too_long = true;
    } else if (byte >= ' ' || byte == '\t') {
        editor->line[editor->length++] = (char)byte;
        echo(editor, (char[]){(char)byte, '\0'});
    }
}

static void take_command(struct editor *editor)
{
    size_t size = 0;
    const char *command = machine_file(FILE_JOB, &size);
    snprintf(editor->line, editor->capacity, "%.*s", (int)size, command ? command : "");
}

void serve_next_job(char *line, size_t capacity)
{
    struct upload upload = {0};
    struct editor editor = {.line = line, .capacity = capacity};
    struct link_message message;

    if (local_guest_take_job()) {
        take_command(&editor);
        return;
    }
    echo(&editor, TARGET_PROMPT);
    for (;;) {
        uint8_t byte = input_next_byte();
        if (byte == CHANNEL_WAKE && local_guest_take_job()) {
            take_command(&editor);
            return;
        }
        if (byte != '\r' && byte != '\n' && byte != LINK_PROBE && byte != LINK_INTERRUPT) {
            edit(&editor, byte);
            continue;
        }
        line[editor.length] = '\0';
        if (byte == LINK_PROBE) {
            upload_announce();
        } else if (byte != LINK_INTERRUPT && link_parse(line, &message)) {
            if (upload_take_message(&upload, &message)) {
                take_command(&editor);
                return;
            }
        } else if (byte != '\n' || editor.length) {
            /* A line that starts with @ is a host's message that arrived damaged. It is ignored. */
            bool runs = byte != LINK_INTERRUPT && !is_from_host(&editor) && !editor.too_long &&
                        line[strspn(line, " \t")];
            echo(&editor, "\n");
            if (runs)
                return;
            if (editor.too_long)
                complain("the command is longer than %zu bytes", capacity - 1);
            echo(&editor, TARGET_PROMPT);
        }
        editor = (struct editor){.line = line, .capacity = capacity};
    }
}
