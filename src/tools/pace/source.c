#include "tools/pace/source.h"

pace_turn pace_no_turn(pace_verdict verdict, const char *format, ...)
{
    pace_turn turn = {.verdict = verdict};
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(turn.cause, sizeof turn.cause, format, arguments);
    va_end(arguments);
    return turn;
}
