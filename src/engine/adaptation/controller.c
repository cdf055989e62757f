/* A proportional-integral controller on the logarithm of the count, so it needs to know neither the
 * share of requests that is reported nor how many keys there are. It aims for a short standing
 * queue: enough to keep the backend busy, with room below the target for chance.
 *
 * Floating point only picks the count. Decisions under that count are as exact as any. */
#include "engine/adaptation/controller.h"

#include "core/base/arithmetic.h"

enum {
    FULL_SAMPLE = 10, /* reports, over at least half the target latency */
    PATIENCE = 10,    /* target latencies, after which fewer will do */
    CALM_SAMPLES = 20 /* after which the capacity is taken to be far off */
};

#define AIM 0.3 /* of the way from the idle latency to the target */
#define HIGHEST_AIM 0.9
#define CHANGE_GAIN 0.5
#define ERROR_GAIN 0.04
#define SLOW_STEP 0.02 /* further down, for any sample over the target */
#define BOLD_STEP 0.002
#define LARGEST_STEP 0.2
#define TOLERATED_FAILURES 0.05
#define CHANCE_FAILURES 3.0 /* beyond that share, before they count */
#define NOISE_GAIN 0.1
#define FUTILE_CUT 0.6
#define DRIFT 0.1 /* the share by which the true mean is expected to move between samples */

static double clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

/* The more the reports scatter and the fewer they are, the less their mean is believed. A queue
 * delays neighbours alike, so it shows at once, while a stray slow request hardly does. */
static double smooth_latency_us(rn_controller *controller, double target_us)
{
    const rn_sample *sample = &controller->sample;
    double count = (double)(sample->count - sample->failures);
    double mean_us = sample->latency_us / count;
    if (!controller->has_latency)
        return mean_us;
    double drift_us = DRIFT * RN_MAX(RN_MAX(mean_us, controller->latency_us), target_us / 2);
    double doubt = sample->scatter_us2 / (2 * count * count) / (drift_us * drift_us);
    double stray_us = (controller->latency_us - mean_us) * doubt / (1 + doubt);
    double noise_us = RN_MIN(RN_MAX(stray_us, -stray_us), target_us);
    controller->noise_us += (noise_us - controller->noise_us) * NOISE_GAIN;
    return mean_us + stray_us;
}

/* Latency within the target that a deep cut did not shorten is the backend's own. The least
 * latency seen was partly luck, so the aim leaves room for noise. */
static double find_aim_us(rn_controller *controller, double latency_us, double target_us)
{
    bool was_futile = controller->level < controller->anchor_level * FUTILE_CUT;
    if (!controller->has_latency || latency_us < controller->idle_latency_us ||
        (was_futile && latency_us <= target_us))
        controller->idle_latency_us = latency_us <= target_us ? latency_us : 0;
    double room_us = target_us - controller->idle_latency_us;
    double aim_us = controller->idle_latency_us +
                    RN_MIN(room_us * AIM + 2 * controller->noise_us, room_us * HIGHEST_AIM);
    if (latency_us <= aim_us || latency_us > target_us)
        controller->anchor_level = controller->level;
    return aim_us;
}

/* These two return the share by which the count should grow. */

static double judge_latency(rn_controller *controller, double target_us)
{
    double latency_us = smooth_latency_us(controller, target_us);
    double aim_us = find_aim_us(controller, latency_us, target_us);
    double change_us = controller->has_latency ? latency_us - controller->latency_us : 0;
    controller->latency_us = latency_us;
    controller->has_latency = true;
    controller->calm_streak = latency_us <= aim_us ? RN_MIN(controller->calm_streak + 1, 1000) : 0;

    /* A long queue delays the news of each move, so the moves must not grow with it. */
    double step = (ERROR_GAIN * (aim_us - latency_us) - CHANGE_GAIN * change_us) /
                  RN_MAX(latency_us, target_us);
    step += BOLD_STEP * RN_MAX((double)controller->calm_streak - CALM_SAMPLES, 0);
    return latency_us > target_us ? step - SLOW_STEP : step;
}

static double judge(rn_controller *controller, const rn_goal *goal)
{
    const rn_sample *sample = &controller->sample;
    /* One failure is over the tolerated share of a small sample, so the share spans samples. */
    double excess = controller->failure_excess + (double)sample->failures -
                    TOLERATED_FAILURES * (double)sample->count;
    controller->failure_excess = clamp(excess, 0, CHANCE_FAILURES);
    if (excess <= CHANCE_FAILURES) {
        bool has_latency = sample->failures < sample->count;
        double step = has_latency ? judge_latency(controller, (double)goal->target_us) : 0;
        return excess > CHANCE_FAILURES - 1 ? RN_MIN(step, 0) : step;
    }
    controller->calm_streak = 0;
    controller->anchor_level = 0;
    return (CHANCE_FAILURES - excess) / (double)RN_MAX(sample->count, FULL_SAMPLE) / 2;
}

static void move(rn_controller *controller, const rn_goal *goal)
{
    double low = (double)goal->min_count;
    double high = (double)goal->max_count;
    controller->level = controller->count ? clamp(controller->level, low, high) : high;
    double step = clamp(judge(controller, goal), -2 * LARGEST_STEP, LARGEST_STEP);
    controller->level = clamp(controller->level * (1 + step), low, high);
    /* Rounding down would take a whole unit off a small count for the least cut. */
    uint64_t count = (uint64_t)controller->level;
    count += controller->level - (double)count >= 0.5;
    controller->count = controller->level < high ? count : 0;
}

static bool is_overdue(const rn_sample *sample, const rn_goal *goal, int64_t now_us)
{
    return (now_us - sample->opened_at_us) / PATIENCE >= goal->target_us;
}

static bool is_complete(const rn_controller *controller, const rn_goal *goal, int64_t now_us)
{
    const rn_sample *sample = &controller->sample;
    if (sample->count < FULL_SAMPLE)
        return is_overdue(sample, goal, now_us);
    return !controller->has_judged || now_us - sample->opened_at_us >= goal->target_us / 2;
}

static void add_latency(rn_controller *controller, double latency_us)
{
    double difference_us = latency_us - controller->last_report_us;
    controller->last_report_us = latency_us;
    controller->sample.latency_us += latency_us;
    controller->sample.scatter_us2 += difference_us * difference_us;
}

void rn_controller_report(rn_controller *controller, const rn_goal *goal, int64_t now_us,
                          int64_t latency_us, bool failed)
{
    rn_lock(&controller->lock);
    rn_sample *sample = &controller->sample;
    if (sample->count >= FULL_SAMPLE && is_overdue(sample, goal, now_us)) {
        *sample = (rn_sample){0}; /* the end of a burst, which says nothing of the backend now */
        controller->has_judged = false;
    }
    if (!controller->has_judged && sample->count == 0)
        sample->opened_at_us = now_us;
    sample->count++;
    sample->failures += failed;
    if (!failed)
        add_latency(controller, (double)latency_us);
    if (is_complete(controller, goal, now_us)) {
        move(controller, goal);
        *sample = (rn_sample){.opened_at_us = now_us};
        controller->has_judged = true;
    }
    rn_unlock(&controller->lock);
}
