#include "run/channel.h"

#include <errno.h>
#include <sys/socket.h>

typedef union control_buffer {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(SB_MAX_FDS * sizeof(int))];
} control_buffer;

static bool transfer(int socket, char *bytes, size_t length, bool sending)
{
    while (length > 0) {
        ssize_t moved =
            sending ? send(socket, bytes, length, MSG_NOSIGNAL) : recv(socket, bytes, length, 0);
        if (moved < 0 && errno == EINTR)
            continue;
        if (moved <= 0)
            return false;
        bytes += moved;
        length -= (size_t)moved;
    }
    return true;
}

/* A message is its length, which carries the descriptors, and then its bytes. */
bool sb_channel_send(int socket, GVariant *message, const sb_fds *fds)
{
    uint64_t length = g_variant_get_size(message);
    struct iovec part = {&length, sizeof length};
    struct msghdr header = {.msg_iov = &part, .msg_iovlen = 1};
    control_buffer control = {.bytes = {0}};
    if (fds != NULL && fds->count > 0) {
        size_t fd_bytes = fds->count * sizeof(int);
        header.msg_control = &control;
        header.msg_controllen = CMSG_SPACE(fd_bytes);
        control.header.cmsg_level = SOL_SOCKET;
        control.header.cmsg_type = SCM_RIGHTS;
        control.header.cmsg_len = CMSG_LEN(fd_bytes);
        memcpy(CMSG_DATA(&control.header), fds->fds, fd_bytes);
    }
    if (sendmsg(socket, &header, MSG_NOSIGNAL) != sizeof length)
        return false;
    g_autofree char *bytes = g_malloc(length + 1);
    g_variant_store(message, bytes);
    return transfer(socket, bytes, length, true);
}

GVariant *sb_channel_receive(int socket, const char *type, sb_fds *fds)
{
    uint64_t length = 0;
    struct iovec part = {&length, sizeof length};
    control_buffer control = {.bytes = {0}};
    struct msghdr header = {.msg_iov = &part,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t received = 0;
    do
        received = recvmsg(socket, &header, MSG_WAITALL | MSG_CMSG_CLOEXEC);
    while (received < 0 && errno == EINTR);
    if (received != sizeof length)
        return NULL;
    fds->count = 0;
    if (header.msg_controllen > 0) {
        fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->fds, CMSG_DATA(&control.header), fds->count * sizeof(int));
    }
    char *bytes = g_try_malloc(length + 1);
    if (bytes == NULL || !transfer(socket, bytes, length, false)) {
        g_free(bytes);
        return NULL;
    }
    return g_variant_ref_sink(
        g_variant_new_from_data(G_VARIANT_TYPE(type), bytes, length, FALSE, g_free, bytes));
}
