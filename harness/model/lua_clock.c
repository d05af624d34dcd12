/* The limit on the time of one call of Lua. It is CPU time, so that a busy machine refuses no file.
 *
 * Counting instructions would miss the time inside Lua's library, where one pattern match can take
 * years. So a timer ticks while Lua is in use. At the limit it makes the next instruction raise an
 * error. A library function that reaches none cannot be unwound safely, and ends the program. */
#include "model/lua_state.h"

#include <signal.h>
#include <time.h>
#include <unistd.h>

#define LIMIT_S 3
#define OVERDUE "still running at the time limit of " G_STRINGIFY(LIMIT_S) " s"
enum { TICKS_PER_S = 4, GRACE_TICKS = 2, EXIT_BAD_INPUT = 2 };

static _Thread_local struct {
    timer_t timer;
    bool made;
    volatile sig_atomic_t armed, ticks;
    sb_script *volatile running;
} clock_of_thread;

static void arm(void)
{
    const struct itimerspec once = {.it_value.tv_nsec = 1000000000 / TICKS_PER_S};
    clock_of_thread.armed = timer_settime(clock_of_thread.timer, 0, &once, NULL) == 0;
}

static void raise_overdue(lua_State *lua, lua_Debug *event)
{
    (void)event;
    lua_sethook(lua, NULL, 0, 0);
    sb_lua_script(lua)->exhausted = true;
    lua_pushliteral(lua, OVERDUE ": is this an endless loop?");
    lua_error(lua);
}

/* Formats by hand, since a signal handler may not call printf. */
static void exit_overdue(const char *path, int line)
{
    char digits[16] = "";
    char *number = digits + sizeof digits - 1;
    for (; line > 0; line /= 10)
        *--number = (char)('0' + line % 10);
    const char *const cause = ": " OVERDUE ", inside one call of Lua's library\n";
    const char *const parts[] = {"solvebench: ", path, ":", number, cause};
    for (size_t i = 0; i < SB_COUNT(parts); i++)
        if (write(STDERR_FILENO, parts[i], strlen(parts[i])) < 0)
            break;
    _exit(EXIT_BAD_INPUT);
}

static void tick(int unused)
{
    (void)unused;
    const sb_script *script = clock_of_thread.running;
    clock_of_thread.armed = false;
    if (script == NULL)
        return;
    const int late = ++clock_of_thread.ticks - LIMIT_S * TICKS_PER_S;
    if (late > 0)
        lua_sethook(script->lua, raise_overdue, LUA_MASKCOUNT, 1);
    const int line = late > GRACE_TICKS ? sb_lua_line(script->lua) : 0;
    if (line > 0)
        exit_overdue(script->path, line);
    arm();
}

void sb_lua_clock_start(sb_script *script)
{
    if (!clock_of_thread.made) {
        struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM};
        event._sigev_un._tid = gettid();
        sigaction(SIGVTALRM, &(struct sigaction){.sa_handler = tick, .sa_flags = SA_RESTART}, NULL);
        clock_of_thread.made =
            timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &clock_of_thread.timer) == 0;
    }
    clock_of_thread.ticks = 0;
    clock_of_thread.running = script;
    /* A function may be called for each of a million items, so the timer is left to run out. */
    if (clock_of_thread.made && !clock_of_thread.armed)
        arm();
}

void sb_lua_clock_stop(void)
{
    lua_State *lua = clock_of_thread.running->lua;
    clock_of_thread.running = NULL;
    if (lua_gethook(lua) == raise_overdue)
        lua_sethook(lua, NULL, 0, 0);
}
