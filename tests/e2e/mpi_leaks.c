// Preloaded under the sanitizers, this tells LeakSanitizer to overlook what MPI allocates as it
// starts, and on its own threads. Suppressing those by name needs the slow unwinder and symbols,
// which are most of a short run.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

__attribute__((weak)) void __lsan_disable(void), __lsan_enable(void);

static _Thread_local bool is_starting;

typedef struct {
    void *(*run)(void *);
    void *argument;
} Thread;

int MPI_Init_thread(int *count, char ***words, int wanted, int *provided) {
    __typeof__(MPI_Init_thread) *real = dlsym(RTLD_NEXT, "MPI_Init_thread");
    __lsan_disable();
    is_starting = true;
    int code = real(count, words, wanted, provided);
    is_starting = false;
    __lsan_enable();
    return code;
}

static void *run_overlooked(void *given) {
    Thread thread = *(Thread *)given;
    free(given);
    __lsan_disable();
    void *result = thread.run(thread.argument);
    __lsan_enable();
    return result;
}

int pthread_create(pthread_t *made, const pthread_attr_t *how, void *(*run)(void *), void *with) {
    __typeof__(pthread_create) *real = dlsym(RTLD_NEXT, "pthread_create");
    Thread *thread = is_starting ? malloc(sizeof *thread) : NULL;
    if (!thread)
        return real(made, how, run, with);
    *thread = (Thread){run, with};
    return real(made, how, run_overlooked, thread);
}
