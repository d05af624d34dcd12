/* Kernels that are right if `seeded` is 0, and have one fault if it is 1. faults.c runs each on two
 * groups of 128 threads, with 256 entries in `data` and one in `total`. */
#define SEEDED(name)                                                                               \
    GROUP_KERNEL(name, 128, (i32 seeded, GLOBAL scalar * data, GLOBAL scalar * total))

SEEDED(one_too_far)
{
    data[work_item() + seeded * (work_item() == 255)] = 1;
}

SEEDED(one_before_the_start)
{
    if (work_item() == 5)
        *total = data[-seeded];
}

SEEDED(past_a_shared_tile)
{
    SHARED scalar tile[128], neighbour[128];
    tile[local_id()] = neighbour[local_id()] = 1;
    group_barrier();
    data[work_item()] = tile[local_id() + seeded * (work_item() == 127)] + neighbour[0];
}

SEEDED(past_a_private_array)
{
    scalar own[64];
    NO_UNROLL for (int i = 0; i < 64; i++) own[i] = i;
    data[work_item()] = own[local_id() / 2 + seeded * 8 * (work_item() == 127)];
}

SEEDED(misaligned)
{
    if (work_item() == 200)
        *total = *(GLOBAL scalar *)((GLOBAL char *)data + 4 * seeded);
}

/* The threads are neighbours in one warp, where running in lock step hides it. */
SEEDED(no_barrier_before_reading)
{
    SHARED scalar tile[128];
    tile[local_id()] = local_id();
    if (!seeded)
        group_barrier();
    data[work_item()] = tile[local_id() ^ 1];
}

SEEDED(no_barrier_before_rewriting)
{
    SHARED scalar tile[128];
    tile[local_id()] = local_id();
    group_barrier();
    const scalar first = tile[0];
    if (!seeded)
        group_barrier();
    tile[local_id()] = first + 1;
    group_barrier();
    data[work_item()] = tile[127 - local_id()];
}

SEEDED(plain_add_for_atomic)
{
    if (seeded)
        *total += 1;
    else
        atomic_add_scalar(total, 1);
}

SEEDED(groups_overlap)
{
    data[work_item() - seeded * group_id()] = work_item();
}

SEEDED(barrier_between_groups)
{
    data[work_item()] = 1;
    group_barrier();
    if (work_item() == 0)
        *total = data[127 + seeded];
}

/* Threads may write neighbouring bytes, and may all raise one flag. */
SEEDED(bytes_overlap)
{
    ((GLOBAL u8 *)data)[work_item() >> seeded] = (u8)work_item();
    *total = 1;
}

SEEDED(lane_skips_a_barrier)
{
    if (seeded && work_item() == 133)
        return;
    group_barrier();
    data[work_item()] = 1;
}

SEEDED(warps_skip_a_barrier)
{
    for (int i = 0; i < 2 + seeded * (work_item() >= 192); i++)
        group_barrier();
}

SEEDED(unknown_instruction)
{
    if (seeded && work_item() == 77)
#ifdef __HIP__
        *total = __builtin_amdgcn_s_memtime();
#else
        asm volatile("pmevent 1;");
#endif
}

#ifndef __HIP__
SEEDED(lane_leaves_before_a_vote)
{
    if (seeded && work_item() == 41)
        return;
    data[work_item()] = __any_sync(0xffffffffu, local_id() & 1);
}

SEEDED(lane_skips_a_shuffle)
{
    if (!seeded || work_item() != 170)
        data[work_item()] = __shfl_xor_sync(0xffffffffu, local_id(), 1);
}

SEEDED(warp_sync_between_warps)
{
    SHARED scalar tile[128];
    tile[local_id()] = local_id();
    __syncwarp();
    data[work_item()] = tile[local_id() ^ (seeded ? 32 : 31)];
}
#endif
