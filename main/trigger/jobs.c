#include "main/trigger/jobs.h"

#include <stdlib.h>

/* Besides one for each stream: one that is being filled, and one that is ready for the next. */
enum { SPARE_WORKSPACES = 2 };

/* While a CPU works on one batch, GPUs finish hundreds of later ones, whose output must wait. These
 * bound what waits. */
enum { MAX_WAITING_IF_MIXED = 2048, MAX_WAITING_BYTES = 1 << 30 };

static void give_back(Jobs *jobs, Workspace *workspace) {
  workspace->next = jobs->free_workspaces;
  jobs->free_workspaces = workspace;
}

Jobs *jobs_start(const Trigger *trigger, Error *error) {
  Streams *streams = streams_start(&trigger->streams, error);
  if (!streams) return NULL;
  const size_t n_streams = streams_count(streams), n_workspaces = n_streams + SPARE_WORKSPACES;
  const bool mixed = strchr(streams_name(streams), ',') != NULL;
  Jobs *jobs = allocate(1, sizeof *jobs);
  *jobs = (Jobs){
      trigger, streams, .max_count = n_workspaces + (mixed ? MAX_WAITING_IF_MIXED : n_streams),
      .workspaces = allocate(n_workspaces, sizeof(Workspace)), .n_workspaces = n_workspaces};
  for (size_t i = 0; i < n_workspaces; i++) {
    workspace_open(&jobs->workspaces[i], trigger);
    give_back(jobs, &jobs->workspaces[i]);
  }
  return jobs;
}

static void destroy_list(Job *job) {
  for (Job *next; job; job = next) {
    next = job->next;
    job_destroy(job);
  }
}

void jobs_stop(Jobs *jobs) {
  if (!jobs) return;
  streams_stop(jobs->streams);
  destroy_list(jobs->filling);
  destroy_list(jobs->oldest);
  destroy_list(jobs->spare);
  for (size_t i = 0; i < jobs->n_workspaces; i++) workspace_close(&jobs->workspaces[i]);
  free(jobs->workspaces);
  free(jobs);
}

Job *jobs_next_free(Jobs *jobs) {
  if (!jobs->filling) {
    Workspace *workspace = jobs->free_workspaces;
    if (!workspace || jobs->count == jobs->max_count || jobs->waiting_bytes >= MAX_WAITING_BYTES)
      return NULL;
    jobs->free_workspaces = workspace->next;
    jobs->filling = jobs->spare ? jobs->spare : job_create(jobs->trigger);
    jobs->n_spare -= jobs->spare != NULL;
    jobs->spare = jobs->filling->next;
    jobs->filling->next = NULL;
    jobs->filling->workspace = workspace;
  }
  job_begin(jobs->filling);
  return jobs->filling;
}

void jobs_submit(Jobs *jobs) {
  Job *job = jobs->filling;
  jobs->filling = NULL;
  *(jobs->count++ ? &jobs->newest->next : &jobs->oldest) = job;
  jobs->newest = job;
  streams_submit(jobs->streams, &job->task);
}

static size_t bytes_held(const Job *job) {
  return job->records.capacity + job->evidence.events.capacity + job->evidence.blames.capacity;
}

/* A job that has finished has no workspace. */
Job *jobs_finished(Jobs *jobs) {
  for (Task *task = streams_collect(jobs->streams); task; task = task->next) {
    Job *job = (Job *)task;
    give_back(jobs, job->workspace);
    job->workspace = NULL;
    jobs->waiting_bytes += bytes_held(job);
  }
  return jobs->oldest && !jobs->oldest->workspace ? jobs->oldest : NULL;
}

void jobs_retire(Jobs *jobs) {
  Job *job = jobs->oldest;
  jobs->oldest = job->next;
  jobs->count--;
  jobs->waiting_bytes -= bytes_held(job);
  if (jobs->n_spare == 2 * jobs->n_workspaces) {
    job_destroy(job);
    return;
  }
  job->next = jobs->spare;
  jobs->spare = job;
  jobs->n_spare++;
}

Checker *jobs_checks(const Jobs *jobs) {
  Checker *sum = checker_create();
  for (size_t i = 0; i < jobs->n_workspaces; i++)
    checker_merge(sum, jobs->workspaces[i].validation.checker);
  return sum;
}
