// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/* This process's part in the session: the lock, the seed's choices, faults and findings. */
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "sanitizer.h"

#define NS_PER_S 1000000000ULL

/* Set while the thread is in our code, whose own calls of free() are not the program's. */
__thread bool inside;
static __thread int cancel_state;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct session *session;
static uint64_t choices;
static uint64_t time_ns;

/* A thread that was cancelled in one of our system calls would keep the lock. */
void enter(void)
{
	inside = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	pthread_mutex_lock(&lock);
	time_ns = 0;
}

void leave(void)
{
	pthread_mutex_unlock(&lock);
	inside = false;
	pthread_setcancelstate(cancel_state, NULL);
}

/* Waits without the lock. Returns whether the deadline has passed. */
bool sleep_until(pthread_cond_t *condition, uint64_t deadline_ns)
{
	const struct timespec deadline = { deadline_ns / NS_PER_S, deadline_ns % NS_PER_S };
	bool passed = pthread_cond_clockwait(condition, &lock, CLOCK_MONOTONIC, &deadline);

	time_ns = 0;
	return passed;
}

/* The clock is read once in each hold of the lock. */
uint64_t now_ns(void)
{
	struct timespec now;

	if (!time_ns) {
		clock_gettime(CLOCK_MONOTONIC, &now);
		time_ns = now.tv_sec * NS_PER_S + now.tv_nsec;
	}
	return time_ns;
}

/* Returns the seed's next number below @bound, by SplitMix64. */
uint32_t choose(uint32_t bound)
{
	uint64_t mixed = choices += 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
	mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
	return (mixed >> 32) * bound >> 32;
}

/* To go on unchecked would be a false pass. */
void give_up(const char *format, ...)
{
	char message[512];
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);
	dprintf(STDERR_FILENO, "rnicpi sanitize: %s\n", message);
	_exit(EXIT_FAILURE);
}

void *must_have(void *memory)
{
	if (!memory)
		give_up("out of memory");
	return memory;
}

static void map_session(void)
{
	const char *path = getenv(SESSION_VARIABLE);
	int fd;

	if (!path)
		give_up("%s is not set: keep it in the environment", SESSION_VARIABLE);
	fd = open(path, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		give_up("cannot open %s: %m; has the command ended?", path);
	session = mmap(NULL, sizeof(*session), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (session == MAP_FAILED)
		give_up("cannot map %s: %m", path);
	/* So the command knows that we still run. On overlayfs a mapping does not keep the lock. */
	flock(fd, LOCK_SH);
	choices = session->seed;
}

/* Most processes under a script use no verbs, so this waits for the first. */
static struct session *get_session(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, map_session);
	return must_have(session);
}

void join_session(void)
{
	__atomic_fetch_add(&get_session()->opened, 1, __ATOMIC_RELAXED);
}

static __attribute__((noinline)) int count_call(const char *verb)
{
	static uint64_t calls[MAX_FAULTS];
	struct session *joined = get_session();
	struct session_fault *faults = joined->faults;
	int error = 0;

	for (uint32_t i = 0; i < joined->fault_count && i < MAX_FAULTS; i++) {
		if (!strncmp(faults[i].verb, verb, sizeof(faults[i].verb)) &&
		    __atomic_add_fetch(&calls[i], 1, __ATOMIC_RELAXED) == faults[i].call) {
			faults[i].struck = true;
			error = faults[i].error;
			errno = error;
		}
	}
	return error;
}

int injected_error(const char *verb)
{
	return session && !session->fault_count ? 0 : count_call(verb);
}

static void write_stack(struct session_stack *stack, const struct place *place, const char *label)
{
	snprintf(stack->label, sizeof(stack->label), "%s", label);
	stack->depth = place->depth;
	for (uint32_t i = 0; i < place->depth; i++) {
		const struct frame *frame = &place->frames[i];

		stack->frames[i].address = frame->pc - 1 - frame->base;
		snprintf(stack->frames[i].path, sizeof(stack->frames[i].path), "%s", frame->path);
	}
}

static void describe(struct session_finding *record, const struct finding *finding)
{
	const struct request *request = finding->request;
	const struct qp *qp = finding->qp ?: request ? request->qp : NULL;

	record->kind = finding->kind;
	record->severity = finding->severity;
	record->pid = getpid();
	record->has_wr_id = !!request;
	record->wr_id = request ? request->wr_id : 0;
	if (qp) {
		record->qpn = qp->qpn;
		snprintf(record->device, sizeof(record->device), "%s", qp->device->name);
	}
	if (finding->other_place)
		write_stack(&record->stacks[1], finding->other_place, finding->other_label);
}

/* Returns NULL if there is no room. */
static struct session_finding *new_record(enum severity severity)
{
	uint32_t index = __atomic_fetch_add(&session->finding_count, 1, __ATOMIC_RELAXED);

	if (index < MAX_FINDINGS)
		return &session->findings[index];
	__atomic_store_n(&session->finding_count, MAX_FINDINGS, __ATOMIC_RELAXED);
	__atomic_store_n(&session->unrecorded[severity], true, __ATOMIC_RELAXED);
	return NULL;
}

/* Under the lock. Returns the record that counts it, if there was room for one. */
struct session_finding *report(const struct finding *finding, const char *format, ...)
{
	struct place *place = finding->place ?: finding->request->place;
	struct session_finding *record = place->findings[finding->kind][finding->severity];
	va_list args;

	if (!record) {
		record = new_record(finding->severity);
		if (!record)
			return NULL;
		place->findings[finding->kind][finding->severity] = record;
		describe(record, finding);
		write_stack(&record->stacks[0], place, finding->label ?: "posted");
		va_start(args, format);
		vsnprintf(record->text, sizeof(record->text), format, args);
		va_end(args);
	}
	__atomic_fetch_add(&record->count, 1, __ATOMIC_RELEASE);
	return record;
}

/* One time that an error was reported at @place has turned out to be only a risk. */
void demote(struct place *place, struct session_finding *error)
{
	struct session_finding **warning = &place->findings[error->kind % KINDS][WARNING];

	if (!*warning) {
		*warning = new_record(WARNING);
		if (*warning) {
			memcpy(&(*warning)->wr_id, &error->wr_id,
			       sizeof(*error) - offsetof(struct session_finding, wr_id));
			(*warning)->severity = WARNING;
		}
	}
	if (*warning)
		__atomic_fetch_add(&(*warning)->count, 1, __ATOMIC_RELEASE);
	__atomic_fetch_sub(&error->count, 1, __ATOMIC_RELAXED);
}
