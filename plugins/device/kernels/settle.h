/* What puts a GPU in the same state before every timed run. */

/* Reads a word of every 32 bytes of a buffer that is larger than the caches. Writing it would evict
 * them too, but would leave lines that the timed kernel has to write back. The buffer is zero, so
 * the store never happens, which the compiler cannot know. */
KERNEL(evict, (i64 words, GLOBAL u32 *buffer))
{
    u32 seen = 0;
    for (i64 i = work_item() * 8; i < words; i += work_items() * 8)
        seen |= buffer[i];
    if (seen != 0)
        buffer[0] = seen;
}

/* Keeps the device busy while the host queues the timer's start and the first kernel. On an idle
 * device the timer would start at once, and count the time that the host takes to launch. */
KERNEL(hold, (i32 rounds, GLOBAL u32 *buffer))
{
    u32 chain = buffer[0];
    NO_UNROLL for (i32 round = 0; round < rounds; round++) chain = chain * chain + chain;
    if (chain != 0)
        buffer[0] = chain;
}
