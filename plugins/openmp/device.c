/* The host's processor: kernels are built by the C compiler, and run on OpenMP's threads. */
#include "device/device.h"

#include "kit/host.h"
#include "kit/peer.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HUGE_PAGE_BYTES = 2 << 20, LINE_BYTES = 64 };

/* What the prelude's KERNEL exports. */
typedef void kernel_function(const sb_arg *args, int64_t begin, int64_t end, int64_t total);

struct sb_device {
    char unused;
};

struct sb_program {
    sb_host_library *library;
    GHashTable *kernels;
};

const sb_platform sb_this_platform = {
    .name = "openmp",
    .summary = "the CPU, with threads and SIMD across items",
    .kind = SB_KIND_CPU,
    .prelude = (const char *const[]){"prelude/cpu.h", "prelude/common.h", "prelude/one-lane.h",
                                     "prelude/lanes.h", "prelude/lanes-avx512.h",
                                     "prelude/lanes-generic.h", "prelude/exp-avx512.h",
                                     "prelude/derived.h", NULL},
};

/* The compiler is asked, not the processor, since SOLVEBENCH_CC may rule out an instruction set. */
static unsigned vector_bytes(void)
{
    static const char probe[] = "unsigned vector_bytes(void) {\n"
                                "#if defined(__AVX512DQ__) && defined(__AVX512VL__)\n"
                                "return 64;\n"
                                "#elif defined(__AVX2__)\n"
                                "return 32;\n"
                                "#endif\n"
                                "return 16; }\n";
    static unsigned bytes;
    sb_host_library *library = NULL;
    sb_error ignored;
    if (!bytes && sb_host_compile(probe, false, &library, &ignored) == SB_OK) {
        bytes = ((unsigned (*)(void))sb_host_library_find(library, "vector_bytes"))();
        sb_host_library_free(library);
    }
    return bytes ? bytes : 16;
}

void sb_device_nominal(const char *arch, sb_traits *traits)
{
    (void)arch;
    const size_t memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
    *traits = (sb_traits){
        .kind = SB_KIND_CPU,
        .host_processor = true,
        .lanes_f64 = vector_bytes() / 8,
        .lanes_f32 = vector_bytes() / 4,
        .warp = 1,
        .units = sb_host_threads(),
        .resident = sb_host_threads(),
        .group = 1,
        .largest_group = 1,
        .cache_bytes = sb_peer_cache_bytes(),
        .memory_bytes = memory,
        .largest_buffer_bytes = memory,
        .f64 = true,
        .atomics_f64 = true,
        .directed_rounding = vector_bytes() == 64,
        .exact_f32_division = true,
        .f32_subnormals = true,
    };
}

sb_status sb_device_inspect(const char *source, bool strict, const char *arch, GString *report,
                            sb_error *err)
{
    return sb_host_assembly(source, strict, arch, report, err);
}

sb_status sb_device_open(const sb_host *host, const char *selector, sb_device **out,
                         sb_traits *traits, sb_error *err)
{
    sb_status status = sb_host_select(host, selector, err);
    if (status == SB_OK)
        status = sb_host_report_compiler(host, err);
    if (status != SB_OK)
        return status;
    host->fact(host, "maths_library", sb_host_vector_libm() ? "libmvec" : "libm, lane by lane");
    sb_device_nominal(NULL, traits);
    *out = g_new0(sb_device, 1);
    return SB_OK;
}

void sb_device_close(sb_device *device)
{
    g_free(device);
}

sb_native sb_device_native(G_GNUC_UNUSED const sb_device *device)
{
    return (sb_native){0};
}

const char *sb_device_nvml_address(G_GNUC_UNUSED const sb_device *device)
{
    return "";
}

sb_status sb_device_compile(G_GNUC_UNUSED sb_device *device, const char *source, bool strict,
                            sb_program **program, sb_error *err)
{
    sb_host_library *library = NULL;
    const sb_status status = sb_host_compile(source, strict, &library, err);
    if (status != SB_OK)
        return status;
    *program = g_new(sb_program, 1);
    **program = (sb_program){library, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return SB_OK;
}

void sb_device_unload(G_GNUC_UNUSED sb_device *device, sb_program *program)
{
    sb_host_library_free(program->library);
    g_hash_table_unref(program->kernels);
    g_free(program);
}

sb_status sb_device_alloc(G_GNUC_UNUSED sb_device *device, sb_buffer *buffer, void *host,
                          sb_error *err)
{
    buffer->in_place = host != NULL;
    buffer->native = host;
    if (host)
        return SB_OK;
    const bool huge = buffer->bytes >= 2 * (size_t)HUGE_PAGE_BYTES;
    const size_t alignment = huge && !buffer->packed ? HUGE_PAGE_BYTES : LINE_BYTES;
    if (posix_memalign(&buffer->native, alignment, MAX(buffer->bytes, 1)))
        return sb_fail(err, SB_ERR_MEMORY, "no memory for a buffer of %zu bytes", buffer->bytes);
    const size_t skipped = -(uintptr_t)buffer->native % HUGE_PAGE_BYTES;
    if (huge)
        (void)madvise((char *)buffer->native + skipped, buffer->bytes - skipped, MADV_HUGEPAGE);
    return SB_OK;
}

void sb_device_free(G_GNUC_UNUSED sb_device *device, sb_buffer *buffer)
{
    free(buffer->native);
}

sb_status sb_device_staging(G_GNUC_UNUSED sb_device *device, G_GNUC_UNUSED size_t bytes,
                            void **memory, G_GNUC_UNUSED sb_error *err)
{
    *memory = NULL;
    return SB_OK;
}

sb_status sb_device_fill(G_GNUC_UNUSED sb_device *device, const sb_buffer *to, size_t offset,
                         size_t bytes, uint8_t byte, G_GNUC_UNUSED sb_error *err)
{
    memset((char *)to->native + offset, byte, bytes);
    return SB_OK;
}

static sb_status move(void *to, const void *from, size_t bytes)
{
    if (to != from)
        memmove(to, from, bytes);
    return SB_OK;
}

sb_status sb_device_write(G_GNUC_UNUSED sb_device *device, const sb_buffer *to, size_t offset,
                          size_t bytes, const void *from, G_GNUC_UNUSED sb_error *err)
{
    return move((char *)to->native + offset, from, bytes);
}

sb_status sb_device_read(G_GNUC_UNUSED sb_device *device, const sb_buffer *from, size_t offset,
                         size_t bytes, void *to, G_GNUC_UNUSED sb_error *err)
{
    return move(to, (const char *)from->native + offset, bytes);
}

sb_status sb_device_copy(sb_device *device, const sb_buffer *to, size_t to_offset,
                         const sb_buffer *from, size_t from_offset, size_t bytes, sb_error *err)
{
    return sb_device_read(device, from, from_offset, bytes, (char *)to->native + to_offset, err);
}

typedef struct call {
    kernel_function *kernel;
    const sb_launch *launch;
} call;

static void run_range(void *context, G_GNUC_UNUSED unsigned thread, uint64_t begin, uint64_t end)
{
    const call *c = context;
    c->kernel(c->launch->args, (int64_t)begin, (int64_t)end, (int64_t)c->launch->work_items);
}

sb_status sb_device_launch(G_GNUC_UNUSED sb_device *device, sb_program *program,
                           const sb_launch *launch, sb_error *err)
{
    void *kernel = g_hash_table_lookup(program->kernels, launch->kernel);
    if (!kernel) {
        g_autofree char *symbol = g_strconcat("sb_kernel_", launch->kernel, NULL);
        kernel = G_GNUC_EXTENSION(void *) sb_host_library_find(program->library, symbol);
        if (!kernel)
            return sb_fail(err, SB_ERR_FAILED, "the program has no kernel %s", launch->kernel);
        g_hash_table_insert(program->kernels, g_strdup(launch->kernel), kernel);
    }
    call c = {G_GNUC_EXTENSION(kernel_function *) kernel, launch};
    sb_peer_batch(launch->group, launch->work_items, run_range, &c);
    return SB_OK;
}

sb_status sb_device_wait(G_GNUC_UNUSED sb_device *device, G_GNUC_UNUSED sb_error *err)
{
    return SB_OK;
}

sb_status sb_device_timer_start(G_GNUC_UNUSED sb_device *device, G_GNUC_UNUSED sb_error *err)
{
    return SB_OK;
}

sb_status sb_device_timer_stop(G_GNUC_UNUSED sb_device *device, G_GNUC_UNUSED double *seconds,
                               G_GNUC_UNUSED sb_error *err)
{
    return SB_OK;
}
