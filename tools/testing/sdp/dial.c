// SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause
/*
 * dial [bad-pointer]: listens on the loopback address, calls itself from a second
 * thread, and prints what the listener and the client use.
 */
#include <errno.h>
#include <netinet/in.h>
#include <pthread.h>
#include <rnicpi/sdp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct sockaddr_in name = { .sin_family = AF_INET };

static const char *outcome(int fd, int result)
{
	struct rnicpi_sdp_info info;

	if (result)
		return strerrorname_np(errno);
	result = getsockopt(fd, SOL_SDP, RNICPI_SDP_INFO, &info, &(socklen_t){ sizeof(info) });
	return result ? "tcp" : "sdp";
}

static void *call(void *address)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);

	puts(outcome(fd, connect(fd, address, sizeof(name))));
	return NULL;
}

int main(int argc, __attribute__((unused)) char **argv)
{
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	pthread_t thread;

	name.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	if (bind(fd, (struct sockaddr *)&name, sizeof(name)) ||
	    getsockname(fd, (struct sockaddr *)&name, &(socklen_t){ sizeof(name) }))
		return 1;
	printf("%s ", outcome(fd, listen(fd, 1)));
	return pthread_create(&thread, NULL, call, argc > 1 ? (void *)4096 : &name) ||
	       pthread_join(thread, NULL);
}
