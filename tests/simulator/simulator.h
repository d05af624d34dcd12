/* A GPU simulated on the CPU (docs/simulation.md). This is the device, which knows no vendor's API;
 * driver.c, runtime.c, nvml.c, cublas.c and cusolver.c put the vendors' names on it.
 * One thread calls it, and it prints the reason for every refusal that a plugin could not foresee.
 */
#ifndef SB_TESTS_SIMULATOR_SIMULATOR_H
#define SB_TESTS_SIMULATOR_SIMULATOR_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* CUDA's driver, CUDA's runtime and HIP share these numbers. */
typedef enum sim_status {
    SIM_OK = 0,
    SIM_INVALID_VALUE = 1,
    SIM_OUT_OF_MEMORY = 2,
    SIM_DEVICE_BUSY = 46,
    SIM_INVALID_DEVICE = 101,
    SIM_INVALID_IMAGE = 200,
    SIM_NO_CONTEXT = 201,
    SIM_WRONG_ARCHITECTURE = 209,
    SIM_INVALID_HANDLE = 400,
    SIM_NOT_FOUND = 500,
    SIM_NOT_READY = 600,
    SIM_ILLEGAL_ADDRESS = 700,
    SIM_OUT_OF_RESOURCES = 701,
    SIM_LAUNCH_FAILED = 719
} sim_status;

#define SIM_TRY(call)                                                                              \
    do {                                                                                           \
        const int tried = (int)(call);                                                             \
        if (tried != SIM_OK)                                                                       \
            return tried;                                                                          \
    } while (0)

/* ---- The card: card.c ---- */

enum { SIM_LARGEST_GROUP = 1024, SIM_CACHE_BYTES = 1 << 18, SIM_REGISTERS_PER_GROUP = 1 << 16 };

typedef struct sim_card {
    bool nvidia, exclusive;
    const char *arch;
    int capability; /* NVIDIA's: 90 for sm_90. */
    int count, warp, units, threads_per_unit;
    size_t shared_bytes, frame_bytes, memory_bytes;
} sim_card;

/* As the environment describes it now. */
sim_card sim_card_read(bool nvidia);
void sim_card_name(const sim_card *card, int index, char *name, size_t bytes);
/* Takes or returns a context, which in exclusive mode one process has at a time. */
sim_status sim_card_retain(const sim_card *card);
void sim_card_release(void);
/* Whether a variable of the environment is set to a number above 0. */
bool sim_asked(const char *variable);

typedef struct sim_state {
    sim_status fault;       /* A kernel's. Every later call returns it. */
    int live;               /* Contexts, streams, events, modules and allocations. */
    uint64_t launches;      /* That have run. */
    unsigned groups, group; /* Of the last launch. */
    /* If a test sets this, events read a clock that only launches advance, each by what it says. */
    double (*launch_ms)(const char *kernel, unsigned group);
} sim_state;

extern sim_state sim;

enum { SIM_MILLIJOULES_PER_LAUNCH = 3 }; /* What NVML reports. */

/* Prints the reason, keeps it as the status's text, and returns the status. */
G_GNUC_PRINTF(2, 3) sim_status sim_refuse(sim_status status, const char *format, ...);
const char *sim_status_text(sim_status status);

/* ---- Memory: memory.c. A device address means nothing to the host. ---- */

sim_status sim_alloc(const sim_card *card, size_t bytes, uint64_t *address);
sim_status sim_free(uint64_t address);
size_t sim_free_bytes(const sim_card *card);
/* Where the host keeps these bytes, or NULL unless they all lie in one buffer. */
void *sim_bytes(uint64_t address, size_t bytes);

/* ---- Modules: module.c ---- */

/* An image is what the compilers' stand-ins give for machine code. It is text: this heading and the
 * architecture, a line "KERNEL REGISTERS FRAME_BYTES" for each kernel, an empty line, and PTX. */
#define SIM_IMAGE_HEADING "solvebench simulated image for "

typedef struct sim_module sim_module;
typedef struct sim_kernel sim_kernel;

typedef struct sim_needs {
    unsigned largest_group, registers;
    size_t shared_bytes, frame_bytes;
} sim_needs;

/* Takes an image, or on NVIDIA plain PTX. */
sim_status sim_module_load(const sim_card *card, const char *image, sim_module **module);
void sim_module_free(sim_module *module);
sim_kernel *sim_module_kernel(const sim_module *module, const char *name);
const sim_needs *sim_kernel_needs(const sim_kernel *kernel);
unsigned sim_translator_hash(const char *script);
/* Runs a translator in this folder. Returns what it printed, for g_free, or NULL if it failed. */
char *sim_run_translator(const char *script, const char *argument);

/* ---- Commands: queue.c. All streams are one queue, which runs only when someone waits. ---- */

typedef enum sim_direction {
    SIM_TO_DEVICE = 1,
    SIM_TO_HOST = 2,
    SIM_WITHIN_DEVICE = 3
} sim_direction;

typedef struct sim_event sim_event;

sim_status sim_fill(uint64_t to, uint8_t byte, size_t bytes);
/* Only a copy with pinned memory touches the host's bytes after it returns. */
sim_status sim_copy(uint64_t to, uint64_t from, size_t bytes, sim_direction direction);
sim_status sim_launch(const sim_card *card, sim_kernel *kernel, unsigned groups, unsigned group,
                      size_t shared_bytes, void **arguments);
sim_status sim_wait(void);
bool sim_busy(void);

sim_status sim_pin(void *host, size_t bytes, bool read_only);
sim_status sim_unpin(void *host);
sim_status sim_alloc_pinned(void **host, size_t bytes);
sim_status sim_free_pinned(void *host);

/* Makes a stream or an event. A stream is only a handle. */
sim_status sim_handle_new(void *handle);
sim_status sim_handle_free(void *handle);
sim_status sim_record(sim_event *event);
/* Runs the queue as far as the event. */
sim_status sim_wait_for(const sim_event *event);
sim_status sim_elapsed(const sim_event *from, const sim_event *to, float *milliseconds);

#endif
