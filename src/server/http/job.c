#include "server/http/job.h"

static void run(uv_work_t *request)
{
    http_job *job = request->data;
    job->work(job->data);
}

static void on_done(uv_work_t *request, int status G_GNUC_UNUSED)
{
    http_job *job = request->data;
    job->is_done = true;
    decider_end_job(job->decider);
    if (job->link.resume)
        job->link.resume(job->link.connection);
    else
        http_job_end(job);
}

http_job *http_job_start(uv_loop_t *loop, const http_job *plan)
{
    http_job *job = g_memdup2(plan, sizeof *plan);
    job->request.data = job;
    decider_begin_job(job->decider);
    uv_queue_work(loop, &job->request, run, on_done);
    return job;
}

void http_job_end(http_job *job)
{
    job->link = (net_link){0};
    if (!job->is_done)
        return;
    if (job->free_data)
        job->free_data(job->data);
    g_free(job);
}
