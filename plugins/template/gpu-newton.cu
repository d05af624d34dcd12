/* A backend to copy: Newton's method on an NVIDIA GPU, with a thread for each system. The model is
 * known only at run time, so NVRTC compiles the kernel together with the kit's source for it.
 *     flags="$(pkg-config --cflags --libs solvebench-kit) -lnvrtc -lcuda"
 *     nvcc -O2 -shared -Xcompiler -fPIC gpu-newton.cu $flags -o gpu-newton.so */
#include <cuda.h>
#include <nvrtc.h>
#include <solvebench/kit.h>

#include <cstdlib>

static const char kernel[] = R"(
extern "C" __global__ void newton(const double *start, const double *parameters, double *x,
                                  int *status, int *iterations, size_t size)
{
    const size_t item = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
    if (item >= size)
        return;
    double in[INPUTS], f[N + N * N], *a = f + N;
    for (int i = 0; i < INPUTS; i++)
        in[i] = i < N ? start[i * size + item] : parameters[(i - N) * size + item];
    int taken = 0, outcome = -1;
    for (;; taken++) {
        jacobian(in, f);
        bool solved = true, finite = true;
        for (int i = 0; i < N; i++) {
            solved &= fabs(f[i]) <= TOLERANCE;
            finite &= isfinite(f[i]) && isfinite(in[i]);
        }
        outcome = !finite ? NOT_FINITE : solved ? SOLVED : MAX_ITERATIONS;
        if (!finite || solved || taken >= LIMIT)
            break;
        /* Rotations need no pivots, so every thread of a warp takes the same path. */
        for (int k = 0; k < N; k++) {
            for (int i = k + 1; i < N; i++) {
                const double length = hypot(a[k * N + k], a[i * N + k]);
                const double c = length > 0 ? a[k * N + k] / length : 1;
                const double s = length > 0 ? a[i * N + k] / length : 0;
                for (int j = k; j <= N; j++) {
                    double &upper = j < N ? a[k * N + j] : f[k], &lower = j < N ? a[i * N + j] : f[i];
                    const double rotated = c * upper + s * lower;
                    lower = c * lower - s * upper;
                    upper = rotated;
                }
            }
        }
        for (int i = N - 1; i >= 0; i--) {
            for (int j = i + 1; j < N; j++)
                f[i] -= a[i * N + j] * f[j];
            f[i] /= a[i * N + i];
            in[i] -= f[i];
        }
    }
    for (int i = 0; i < N; i++)
        x[i * size + item] = in[i];
    status[item] = outcome;
    iterations[item] = taken;
})";

enum { INPUTS = 2, ARRAYS = 5, BLOCK = 128 };
static const char *const array_names[ARRAYS] = {"start", "parameters", "x", "status", "iterations"};

struct job {
    sb_kit_job kit;
    CUmodule module;
    CUfunction function;
    CUevent events[2];
    const sb_array *arrays[ARRAYS];
    CUdeviceptr copies[ARRAYS];
};

static CUdevice gpu;
static CUstream stream;

#define CUDA(call)                                                                                 \
    do {                                                                                           \
        const CUresult result = (call);                                                            \
        if (result != CUDA_SUCCESS)                                                                \
            return sb_fail(err, SB_ERR_FAILED, "%s gave error %d", #call, result);                 \
    } while (0)

static sb_status open_gpu(const sb_host *host, const char *selector, void **, sb_error *err)
{
    char name[256], *rest;
    const long number = strtol(selector, &rest, 10);
    if (*rest != '\0' || cuInit(0) != CUDA_SUCCESS || cuDeviceGet(&gpu, number) != CUDA_SUCCESS)
        return sb_fail(err, SB_ERR_UNAVAILABLE, "no NVIDIA GPU '%s'", *selector ? selector : "0");
    CUcontext context;
    CUDA(cuDevicePrimaryCtxRetain(&context, gpu));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuStreamCreate(&stream, CU_STREAM_DEFAULT));
    CUDA(cuDeviceGetName(name, sizeof name, gpu));
    host->fact(host, "device", name);
    host->fact(host, "gpu", "1");
    return SB_OK;
}

static void close_gpu(void *)
{
    cuStreamDestroy(stream);
    cuDevicePrimaryCtxRelease(gpu);
}

static sb_status compile(job *j, const char *source, sb_error *err)
{
    int major, minor;
    CUDA(cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, gpu));
    CUDA(cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, gpu));
    const char *architecture = sb_kit_format(&j->kit, "--gpu-architecture=sm_%d%d", major, minor);
    nvrtcProgram program;
    nvrtcCreateProgram(&program, source, "newton.cu", 0, nullptr, nullptr);
    const bool compiled = nvrtcCompileProgram(program, 1, &architecture) == NVRTC_SUCCESS;
    size_t bytes = 0;
    (compiled ? nvrtcGetCUBINSize : nvrtcGetProgramLogSize)(program, &bytes);
    char *output = static_cast<char *>(sb_kit_alloc(&j->kit, bytes + 1, 1));
    (compiled ? nvrtcGetCUBIN : nvrtcGetProgramLog)(program, output);
    nvrtcDestroyProgram(&program);
    if (!compiled)
        return sb_fail(err, SB_ERR_FAILED, "NVRTC: %s", output);
    CUDA(cuModuleLoadData(&j->module, output));
    CUDA(cuModuleGetFunction(&j->function, j->module, "newton"));
    return SB_OK;
}

static sb_status create(void *, const sb_case *spec, void **created, sb_error *err)
{
    const sb_status status = sb_kit_job_new(nullptr, spec, sizeof(job), created, err);
    job *j = static_cast<job *>(*created);
    for (int i = 0; i < ARRAYS; i++)
        j->arrays[i] = (i < INPUTS ? sb_case_input : sb_case_output)(spec, array_names[i]);
    const sb_graph *graph = sb_case_graph(spec, "jacobian");
    const char *source = sb_kit_format(
        &j->kit,
        "enum { N = %d, INPUTS = %u, LIMIT = %d, SOLVED = %d, MAX_ITERATIONS = %d, "
        "NOT_FINITE = %d };\n#define TOLERANCE %.17g\n%s%s",
        static_cast<int>(j->arrays[0]->rows), graph->input_count,
        static_cast<int>(sb_case_setting(spec, "max_iterations", 0)), SB_NONLINEAR_SOLVED,
        SB_NONLINEAR_MAX_ITERATIONS, SB_NONLINEAR_NOT_FINITE, sb_case_setting(spec, "tolerance", 0),
        sb_kit_source(&j->kit, graph, "jacobian", SB_KIT_CUDA), kernel);
    return status == SB_OK ? compile(j, source, err) : status;
}

static sb_status prepare(void *handle, sb_error *err)
{
    job *j = static_cast<job *>(handle);
    for (int i = 0; i < ARRAYS; i++)
        CUDA(cuMemAlloc(&j->copies[i], sb_array_bytes(j->arrays[i]) + 1));
    for (CUevent &event : j->events)
        CUDA(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return SB_OK;
}

static sb_status clear(void *handle, sb_error *err)
{
    const job *j = static_cast<job *>(handle);
    for (int i = INPUTS; i < ARRAYS; i++)
        CUDA(cuMemsetD8Async(j->copies[i], 0xff, sb_array_bytes(j->arrays[i]), stream));
    CUDA(cuStreamSynchronize(stream));
    return SB_OK;
}

static sb_status upload(void *handle, sb_error *err)
{
    const job *j = static_cast<job *>(handle);
    for (int i = 0; i < INPUTS; i++)
        CUDA(cuMemcpyHtoDAsync(j->copies[i], j->arrays[i]->data, sb_array_bytes(j->arrays[i]),
                               stream));
    CUDA(cuStreamSynchronize(stream));
    return SB_OK;
}

static sb_status run(void *handle, double *device_time_s, sb_error *err)
{
    job *j = static_cast<job *>(handle);
    size_t size = j->kit.spec->size;
    if (size == 0)
        return SB_OK;
    CUdeviceptr *copies = j->copies;
    void *arguments[] = {copies, copies + 1, copies + 2, copies + 3, copies + 4, &size};
    float milliseconds;
    CUDA(cuEventRecord(j->events[0], stream));
    CUDA(cuLaunchKernel(j->function, (size + BLOCK - 1) / BLOCK, 1, 1, BLOCK, 1, 1, 0, stream,
                        arguments, nullptr));
    CUDA(cuEventRecord(j->events[1], stream));
    CUDA(cuEventSynchronize(j->events[1]));
    CUDA(cuEventElapsedTime(&milliseconds, j->events[0], j->events[1]));
    *device_time_s = 1e-3 * milliseconds;
    return SB_OK;
}

static sb_status download(void *handle, sb_error *err)
{
    const job *j = static_cast<job *>(handle);
    for (int i = INPUTS; i < ARRAYS; i++)
        CUDA(cuMemcpyDtoHAsync(j->arrays[i]->data, j->copies[i], sb_array_bytes(j->arrays[i]),
                               stream));
    CUDA(cuStreamSynchronize(stream));
    return SB_OK;
}

static void release(void *handle)
{
    const job *j = static_cast<job *>(handle);
    for (CUdeviceptr copy : j->copies)
        if (copy != 0)
            cuMemFree(copy);
    for (CUevent event : j->events)
        if (event != nullptr)
            cuEventDestroy(event);
    if (j->module != nullptr)
        cuModuleUnload(j->module);
    sb_kit_release(handle);
}

const sb_backend *solvebench_backend(void)
{
    static const sb_method method = {"nonlinear", "newton", SB_F64, 0, nullptr, "whole steps"};
    static sb_backend backend;
    backend.struct_size = sizeof backend;
    backend.abi_major = SB_ABI_MAJOR;
    backend.name = "gpu-newton";
    backend.method_count = 1;
    backend.methods = &method;
    backend.open = open_gpu;
    backend.close = close_gpu;
    backend.create = create;
    backend.prepare = prepare;
    backend.clear = clear;
    backend.upload = upload;
    backend.run = run;
    backend.download = download;
    backend.release = release;
    return &backend;
}
