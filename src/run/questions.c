#include "run/questions.h"

#include "base/tally.h"
#include "base/text.h"
#include "model/graph.h"
#include "model/scope.h"
#include "process/socket_server.h"
#include "read/datum_names.h"
#include "symbols/demangle.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* A chain of inlined functions: its innermost name, and the number of the rest. Its count is its scopes. */
typedef struct {
    const char *name;
    uint64_t outer;
} Chain;

struct Questions {
    SocketServer *server;
    ObjectStore *objects;
    bool wants_addresses;
    Pattern *wrappers;
    GPtrArray *patterns; /* one for each name of --only */
    GStringChunk *names; /* of the chains, which outlast their objects */
    Tally chains;        /* number 0 is the empty one */
    GArray *answer;      /* of CodeRange */
};

static uint32_t scopes_of(const Questions *questions, const char *name) {
    uint32_t scopes = 0;
    for (unsigned i = 0; i < questions->patterns->len; i++)
        scopes |= pattern_match(questions->patterns->pdata[i], name) ? 1U << i : 0;
    return scopes;
}

static CodeRange *last_range(const Questions *questions) {
    return questions->answer->len ? &g_array_index(questions->answer, CodeRange, questions->answer->len - 1)
                                  : NULL;
}

static void answer_symbols(Questions *questions, ObjectFile *file) {
    const GArray *symbols = object_file_functions(file);
    FOR_EACH (const ElfSymbol, symbol, symbols) {
        g_autofree char *name = demangle(symbol->name);
        CodeRange range = {.low = symbol->address,
                           .high = symbol->address + MAX(symbol->size, 1),
                           .scopes = scopes_of(questions, name),
                           .is_resolver = symbol->indirect};
        CodeRange *alias = last_range(questions);
        if (alias && alias->low == range.low)
            alias->scopes |= range.scopes;
        else if (range.scopes)
            g_array_append_val(questions->answer, range);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): as deep as the compiler inlines
static uint32_t number_chain(Questions *questions, const InlinedCall *call) {
    if (!call)
        return 0;
    uint32_t outer = number_chain(questions, call->outer);
    uint32_t known = questions->chains.count;
    uint32_t number = tally_add(&questions->chains,
                                &(Chain){g_string_chunk_insert_const(questions->names, call->name), outer});
    if (number == known)
        *tally_counts(&questions->chains, number) =
            *tally_counts(&questions->chains, outer) | scopes_of(questions, call->name);
    return number;
}

static void answer_inlined(Questions *questions, DebugInfo *debug, uint64_t address) {
    uint64_t end;
    CodePiece piece = {.high = debug_info_stretch(debug, address, &end)};
    while (piece.high < end && debug_info_next_piece(debug, &piece)) {
        uint32_t chain = number_chain(questions, piece.innermost);
        CodeRange range = {piece.low, piece.high, (uint32_t)*tally_counts(&questions->chains, chain), chain,
                           false};
        CodeRange *last = last_range(questions);
        if (last && last->inlined == chain)
            last->high = piece.high;
        else
            g_array_append_val(questions->answer, range);
    }
}

/* The store would keep the program waiting for debug information, which these do not need. */
static void answer_variables(Questions *questions, const Question *question) {
    g_autoptr(ObjectFile) file = object_file_open(question->path, NULL);
    if (file && object_file_is(file, question->file.device, question->file.inode))
        datum_list_variables(questions->answer, file);
}

static void answer_own_code(Questions *questions, const Question *question) {
    const StoredObject *object = object_is_own(question->path)
                                     ? object_store_find(questions->objects, question->path, &question->file)
                                     : NULL;
    if (object)
        datum_list_own_code(questions->answer, question->path, object->file, object->debug,
                            questions->wrappers);
}

/* False if the engine needs an answer that cannot be given. */
static bool find_answer(Questions *questions, const Question *question) {
    object_store_hold(questions->objects, question->path, &question->file);
    if (question->kind == ASK_VARIABLES || question->kind == ASK_OWN_CODE) {
        (question->kind == ASK_VARIABLES ? answer_variables : answer_own_code)(questions, question);
        return true;
    }
    if (question->kind == ASK_SYMBOLS && !questions->patterns->len)
        return true;
    const StoredObject *object = object_store_find(questions->objects, question->path, &question->file);
    if (object && question->kind == ASK_SYMBOLS)
        answer_symbols(questions, object->file);
    else if (object)
        answer_inlined(questions, object->debug, question->address);
    else
        g_array_append_vals(questions->answer, &(CodeRange){.high = UINT64_MAX}, 1);
    return object || !questions->patterns->len;
}

/* Unpacking the C library's debug information takes as long as a short run, so it starts with the loader. */
static void expect_c_library(ObjectStore *objects, const Question *question) {
    if (question->kind != ASK_SYMBOLS || !g_str_has_prefix(text_file_name(question->path), "ld-linux"))
        return;
    g_autofree char *folder = g_path_get_dirname(question->path);
    g_autofree char *path = g_build_filename(folder, "libc.so.6", NULL);
    object_store_expect(objects, path);
}

static void answer(void *context, int connection) {
    Questions *questions = context;
    Question question;
    if (recv(connection, &question, sizeof question, MSG_WAITALL) != sizeof question)
        return;
    question.path[sizeof question.path - 1] = '\0';
    g_array_set_size(questions->answer, 0);
    if (!find_answer(questions, &question))
        return;
    Answer head = {questions->answer->len,
                   questions->wants_addresses ||
                       object_store_may_have_lines(questions->objects, &question.file)};
    struct iovec parts[] = {{&head, sizeof head},
                            {questions->answer->data, head.range_count * sizeof(CodeRange)}};
    sendmsg(connection, &(struct msghdr){.msg_iov = parts, .msg_iovlen = G_N_ELEMENTS(parts)}, MSG_NOSIGNAL);
    expect_c_library(questions->objects, &question);
    object_store_trim(questions->objects);
}

/* A socket's path is short, so it is made through a descriptor of its folder. */
static int bind_in(const char *folder) {
    int place = open(folder, O_PATH | O_CLOEXEC);
    int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" QUESTION_SOCKET, place);
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0) {
        close(listener);
        listener = -1;
    }
    close(place);
    return listener;
}

Questions *questions_new(const char *folder, ObjectStore *objects, const GPtrArray *scopes,
                         bool wants_addresses, Pattern *wrappers, GError **error) {
    Questions *questions = g_new(Questions, 1);
    *questions = (Questions){.objects = objects,
                             .wants_addresses = wants_addresses,
                             .wrappers = wrappers,
                             .patterns = g_ptr_array_new_with_free_func((GDestroyNotify)pattern_free),
                             .answer = g_array_new(false, false, sizeof(CodeRange))};
    for (unsigned i = 0; i < scopes->len; i++)
        g_ptr_array_add(questions->patterns, scope_pattern((const char *const *)&scopes->pdata[i], 1));
    questions->names = g_string_chunk_new(1 << 16);
    questions->chains = tally_make(sizeof(Chain), 1);
    tally_add(&questions->chains, &(Chain){0});
    questions->server = socket_server_new(bind_in(folder), answer, questions);
    /* Without a scope, objects that were not announced can still be read afterwards. */
    if (questions->server || !scopes->len)
        return questions;
    (void)FAIL(error, CPROF_ERROR_MEASUREMENT,
               "--only needs a socket in %s and a thread, and cannot have them: %s", g_get_tmp_dir(),
               g_strerror(errno));
    questions_free(questions);
    return NULL;
}

void questions_free(Questions *questions) {
    g_clear_pointer(&questions->server, socket_server_free);
    g_ptr_array_unref(questions->patterns);
    tally_clear(&questions->chains);
    g_string_chunk_free(questions->names);
    g_array_unref(questions->answer);
    g_free(questions);
}
