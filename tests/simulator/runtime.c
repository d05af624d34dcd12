/* CUDA's runtime API, as far as the cusolver peer uses it. */
#include "simulator.h"

#include <cuda_runtime_api.h>

static sim_card card;
static bool entered;

static const sim_card *the_card(void)
{
    if (card.count == 0)
        card = sim_card_read(true);
    return &card;
}

/* The first call that needs a context makes one. */
static sim_status enter(void)
{
    if (!entered)
        SIM_TRY(sim_card_retain(the_card()));
    entered = true;
    return sim.fault;
}

#define IN_CONTEXT(status) (cudaError_t)(enter() == SIM_OK ? (status) : enter())

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

const char *cudaGetErrorString(cudaError_t status)
{
    return sim_status_text((sim_status)status);
}

cudaError_t cudaGetLastError(void)
{
    return (cudaError_t)sim.fault;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    *count = the_card()->count;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    return device < the_card()->count ? (cudaError_t)enter() : cudaErrorInvalidDevice;
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int device)
{
    *properties = (struct cudaDeviceProp){.totalGlobalMem = the_card()->memory_bytes,
                                          .l2CacheSize = SIM_CACHE_BYTES};
    sim_card_name(the_card(), device, properties->name, sizeof properties->name);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute,
                                   G_GNUC_UNUSED int device)
{
    if (attribute != cudaDevAttrComputeMode)
        return (cudaError_t)sim_refuse(SIM_INVALID_VALUE, "unknown attribute %d of a device",
                                       attribute);
    *value = the_card()->exclusive ? cudaComputeModeExclusiveProcess : cudaComputeModeDefault;
    return cudaSuccess;
}

cudaError_t cudaDeviceSynchronize(void)
{
    return IN_CONTEXT(sim_wait());
}

cudaError_t cudaMalloc(void **buffer, size_t bytes)
{
    return IN_CONTEXT(sim_alloc(&card, bytes, (uint64_t *)buffer));
}

cudaError_t cudaFree(void *buffer)
{
    return IN_CONTEXT(buffer ? sim_free((uint64_t)buffer) : SIM_OK);
}

cudaError_t cudaHostRegister(void *host, size_t bytes, unsigned flags)
{
    return IN_CONTEXT(sim_pin(host, bytes, flags & cudaHostRegisterReadOnly));
}

cudaError_t cudaHostUnregister(void *host)
{
    return IN_CONTEXT(sim_unpin(host));
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes)
{
    return IN_CONTEXT(sim_fill((uint64_t)to, (uint8_t)byte, bytes));
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind)
{
    SIM_TRY(IN_CONTEXT(sim_copy((uint64_t)to, (uint64_t)from, bytes, (sim_direction)kind)));
    return kind == cudaMemcpyDeviceToDevice ? cudaSuccess : cudaDeviceSynchronize();
}

cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    return IN_CONTEXT(sim_handle_new(event));
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    return IN_CONTEXT(sim_handle_free(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, G_GNUC_UNUSED cudaStream_t stream)
{
    return IN_CONTEXT(sim_record((sim_event *)event));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    return IN_CONTEXT(sim_wait_for((sim_event *)event));
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t from, cudaEvent_t to)
{
    return IN_CONTEXT(sim_elapsed((sim_event *)from, (sim_event *)to, milliseconds));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
