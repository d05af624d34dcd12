/* A backend with one fault for each method, on top of the template's sound solver. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <math.h>
#include <signal.h>
#include <solvebench/plugin.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/file.h>
#include <time.h>
#include <unistd.h>

const sb_backend *sound_backend(void);

typedef struct faulty_job {
    const sb_case *spec;
    void *sound;
    unsigned runs;
} faulty_job;

static const sb_host *harness;
/* As after an illegal address on a GPU, nothing works again in this process. */
static bool poisoned;

static bool is(const sb_case *spec, const char *fault)
{
    return strcmp(spec->method, fault) == 0;
}

/* Copies of this plugin differ by where they lie. */
static bool lies_in(const char *part)
{
    Dl_info self;
    return dladdr((void *)&harness, &self) && strstr(self.dli_fname, part) != NULL;
}

static double now_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* The file that FAULTY_CARD names stands for a card in exclusive-process mode. */
static sb_status open_device(const sb_host *host, const char *selector, void **device,
                             sb_error *err)
{
    harness = host;
    const char *card = getenv("FAULTY_CARD");
    if (card != NULL && flock(open(card, O_RDONLY), LOCK_EX | LOCK_NB) != 0)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "the card is in exclusive-process mode");
    sb_status status = sound_backend()->open(host, selector, device, err);
    if (getenv("FAULTY_DEVICE") != NULL)
        host->fact(host, "device", getenv("FAULTY_DEVICE"));
    return status;
}

static sb_status create(void *device, const sb_case *spec, void **created, sb_error *err)
{
    if (poisoned)
        return sb_fail(err, SB_ERR_FAILED, "error 700");
    if (is(spec, "crash-compiling"))
        raise(SIGKILL);
    if (is(spec, "hang-compiling"))
        pause();
    if (is(spec, "long-compiler")) /* NOLINTNEXTLINE(cert-env33-c) */
        return system("echo $$ > $TMPDIR/compiler; exec sleep 60") == 0 ? SB_OK : SB_ERR_FAILED;
    if (is(spec, "needs-room") && spec->size == 2 && getenv("FAULTY_FULL") != NULL)
        return sb_fail(err, SB_ERR_FAILED, "cannot write a kernel: %s", strerror(ENOSPC));
    if (is(spec, "declines"))
        return sb_fail(err, SB_ERR_UNSUPPORTED, "not on this device");
    faulty_job *job = calloc(1, sizeof *job);
    job->spec = spec;
    *created = job;
    return sound_backend()->create(device, spec, &job->sound, err);
}

static void release(void *handle)
{
    faulty_job *job = handle;
    poisoned |= is(job->spec, "poisons-at-release");
    if (is(job->spec, "takes-energy") && sb_case_setting(job->spec, SB_SETTING_MEASURE_ENERGY, 0)) {
        fputs("taking energy\n", stderr);
        sleep(3);
        harness->metric(harness, "energy_j", 7);
    }
    sound_backend()->release(job->sound);
    free(job);
}

static void spoil(faulty_job *job, double *device_time_s)
{
    const sb_case *spec = job->spec;
    const sb_array *start = sb_case_input(spec, "start");
    double *x = sb_case_output(spec, "x")->data;
    int32_t *status = sb_case_output(spec, "status")->data;
    if (is(spec, "returns-start"))
        memcpy(x, start->data, sb_array_bytes(start));
    if (is(spec, "one-wrong") || (is(spec, "wrong-once") && job->runs == 3))
        x[spec->size * 2 / 3] += 1e-6;
    if (is(spec, "false-success"))
        memset(status, 0, spec->size * sizeof *status);
    if (is(spec, "gives-up") && spec->size > 0)
        status[0] = 1;
    if (is(spec, "wobbles") && spec->size > 0)
        x[0] = job->runs % 2 == 0 ? nextafter(x[0], INFINITY) : x[0];
    if (is(spec, "skips-tail") && spec->size % 8 != 0)
        status[spec->size - 1] = -1;
    if (is(spec, "overruns"))
        status[spec->size] = 0;
    if (is(spec, "writes-input"))
        *(double *)start->data = 0;
    if (is(spec, "false-time"))
        *device_time_s = 1e-9;
    if (is(spec, "slow-clock"))
        *device_time_s = 1000;
    if (is(spec, "scripted")) {
        const bool slower = lies_in("/slower/") && spec->size == 2;
        *device_time_s = slower ? 115e-6 : 100e-6;
        fputs(lies_in("/slower/") ? "<s>" : "<f>", stderr);
    }
    if (is(spec, "scripted") && lies_in("/broken/"))
        x[0] += 1;
}

static bool freed_memory_is_kept(void)
{
    enum { BYTES = 8 << 20 };
    void *volatile blocks[3];
    for (size_t i = 0; i < SB_COUNT(blocks); i++)
        blocks[i] = malloc(BYTES);
    for (size_t i = 0; i < SB_COUNT(blocks); i++)
        free(blocks[i]);
    return mallinfo2().fordblks >= SB_COUNT(blocks) * BYTES;
}

static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    faulty_job *job = handle;
    const sb_case *spec = job->spec;
    job->runs++;
    poisoned |= is(spec, "poisons") && job->runs == 2;
    if (poisoned)
        return sb_fail(err, SB_ERR_FAILED, "error 700");
    if (is(spec, "crash") || (is(spec, "crash-later") && job->runs == 3))
        raise(SIGKILL);
    if (is(spec, "exits"))
        _exit(0);
    if (is(spec, "hang"))
        pause();
    if (is(spec, "chatty"))
        puts("chatter");
    if (is(spec, "fails"))
        return sb_fail(err, SB_ERR_FAILED, "=the \"device\",\n<fell> over\uFFFF");
    if (is(spec, "temporaries") && !freed_memory_is_kept())
        return sb_fail(err, SB_ERR_FAILED, "freed memory went back to the system");
    if (is(spec, "nothing") || (is(spec, "only-once") && job->runs > 1))
        return SB_OK;

    double start_s = now_s();
    sb_status status = sound_backend()->run(job->sound, device_time_s, err);
    if (is(spec, "quarter-time")) {
        usleep(5000);
        *device_time_s = fmin(now_s() - start_s, 5e-3) / 4;
    }
    spoil(job, device_time_s);
    return status;
}

#define FAULT(name)                                                                                \
    {                                                                                              \
        "nonlinear", name, SB_F64, 0, NULL, NULL                                                   \
    }

const sb_backend *solvebench_backend(void)
{
    static const sb_method methods[] = {
        FAULT("sound"),         FAULT("nothing"),      FAULT("only-once"),
        FAULT("returns-start"), FAULT("one-wrong"),    FAULT("wrong-once"),
        FAULT("false-success"), FAULT("gives-up"),     FAULT("wobbles"),
        FAULT("skips-tail"),    FAULT("overruns"),     FAULT("writes-input"),
        FAULT("false-time"),    FAULT("quarter-time"), FAULT("slow-clock"),
        FAULT("crash"),         FAULT("crash-later"),  FAULT("crash-compiling"),
        FAULT("exits"),         FAULT("hang"),         FAULT("hang-compiling"),
        FAULT("chatty"),        FAULT("fails"),        FAULT("declines"),
        FAULT("temporaries"),   FAULT("poisons"),      FAULT("poisons-at-release"),
        FAULT("takes-energy"),  FAULT("scripted"),     FAULT("long-compiler"),
        FAULT("needs-room"),
    };
    static sb_backend backend;
    backend = *sound_backend();
    backend.name = lies_in("/twin.so") ? "twin" : "faulty";
    backend.methods = methods;
    backend.method_count = SB_COUNT(methods);
    backend.open = open_device;
    backend.create = create;
    backend.run = run;
    backend.release = release;

    const char *fault = getenv("FAULTY_TABLE");
    if (fault != NULL && strcmp(fault, "abi") == 0)
        backend.abi_major++;
    if (fault != NULL && strcmp(fault, "short") == 0)
        backend.struct_size = offsetof(sb_backend, run);
    if (fault != NULL && strcmp(fault, "empty") == 0)
        backend.method_count = 0;
    if (fault != NULL && strcmp(fault, "name") == 0)
        backend.name = "a/b";
    return &backend;
}
