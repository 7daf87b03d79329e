#include "engine/ssh_failure.h"

#include "base/text.h"

#define QUOTED_MAX_BYTES 200
#define NO_DOCKER                                                                                  \
    ERROR_NOT_FOUND, "that machine has no `docker` command",                                       \
        "install Docker there, in the PATH that a command run by ssh gets"
#define NO_ENGINE                                                                                  \
    ERROR_UNAVAILABLE, "no engine is running on that machine",                                     \
        "start it there, or add its socket's path to the address"
#define HUNG_UP                                                                                    \
    ERROR_TRY_AGAIN, "the ssh server hung up before the login",                                    \
        "check the port, and that server's MaxStartups"

/* The first row is taken whose words are both in what was said. */
static const struct {
    const char *words[2];
    enum error_kind kind;
    const char *cause; /* NULL if ssh's own line says it well */
    const char *fix;
} known[] = {
    {{"HOST IDENTIFICATION HAS CHANGED", "Host key verification failed"},
     ERROR_DENIED,
     "its host key has changed",
     "find out why, and only then remove the old key with `ssh-keygen -R`"},
    {{"REVOKED HOST KEY", "Host key verification failed"},
     ERROR_DENIED,
     "its host key is revoked",
     "ask whoever runs that machine"},
    {{"Host key", "verification failed"},
     ERROR_DENIED,
     "its host key is not known",
     "log in once with ssh at a terminal, and check and accept the key"},
    {{"Permission denied (", ")"},
     ERROR_DENIED,
     "it refused the login (permission denied)",
     "check the user, and load a key that it accepts with `ssh-add` or name one in ~/.ssh/config, "
     "as ssh cannot ask for a password or passphrase here"},
    {{"Too many authentication", "failures"},
     ERROR_DENIED,
     "it refused the login after too many keys",
     "name the right one with IdentityFile and IdentitiesOnly in ~/.ssh/config"},
    {{"dial unix", "permission denied"},
     ERROR_DENIED,
     "the user there has no permission to use the engine's socket",
     "add that user to the group that owns it (usually `sudo usermod -aG docker USER`)"},
    {{"dial unix", "no such file"}, NO_ENGINE},
    {{"dial unix", "connection refused"}, NO_ENGINE},
    {{"Cannot connect to the Docker daemon", "running?"}, NO_ENGINE},
    {{"docker", "not found"}, NO_DOCKER},
    {{"docker", "Unknown command"}, NO_DOCKER}, /* fish */
    {{"exchange_identification", "Connection"}, HUNG_UP},
    {{"Connection closed by", " port "}, HUNG_UP},
    {{"Connection reset by", " port "}, HUNG_UP},
    {{"ssh: Could not resolve", "hostname"}, ERROR_UNAVAILABLE, NULL, "check the host's name"},
    {{"ssh: connect to", "host"},
     ERROR_UNAVAILABLE,
     NULL,
     "check that the machine is up, and runs an ssh server at that port"},
};

/* The last line that is not empty, fit to be shown. The caller frees it. */
static char *last_line(struct span text) {
    struct span last = SPAN_NONE;
    for (struct span line; text_split(&text, '\n', &line);)
        if (text_trim(line).len > 0)
            last = text_trim(line);
    struct buf safe = {0};
    text_put_safe_line(&safe, span_head(last, QUOTED_MAX_BYTES));
    return buf_take(&safe);
}

int ssh_failure_of_exit(struct span said, struct error *err) {
    AUTO_FREE char *line = last_line(said);
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (span_contains(said, known[i].words[0]) && span_contains(said, known[i].words[1]))
            return error_set_kind(err, known[i].kind, "%s; %s",
                                  known[i].cause != NULL ? known[i].cause : line, known[i].fix);
    return error_set(err, "ssh ended%s%s; try `ssh HOST docker version`",
                     line[0] != '\0' ? ": " : " and gave no reason", line);
}

int ssh_failure_of_silence(int limit_s, struct span said, struct error *err) {
    AUTO_FREE char *line = last_line(said);
    return error_set_kind(err, ERROR_UNAVAILABLE,
                          "ssh gave no answer within %d s%s%s; try `ssh HOST docker version`",
                          limit_s, line[0] != '\0' ? ", after saying: " : "", line);
}

int ssh_failure_of_output(struct span output, struct error *err) {
    struct span first = SPAN_NONE;
    output = text_trim(output);
    (void)text_split(&output, '\n', &first);
    AUTO_FREE char *line = last_line(first);
    return error_set(err,
                     "that machine printed '%s' in place of the engine's reply; make its shell's "
                     "start-up files print nothing unless the shell is interactive",
                     line);
}
