// Keeps Ceph's client library busy with its configuration, which needs no cluster and no network.
#include <stdio.h>
#include <time.h>

int rados_create(void **cluster, const char *user);
int rados_conf_set(void *cluster, const char *option, const char *value);
int rados_conf_get(void *cluster, const char *option, char *value, size_t size);
void rados_shutdown(void *cluster);

int main(void)
{
	while (clock() < 2 * CLOCKS_PER_SEC) {
		void *cluster;
		if (rados_create(&cluster, NULL) != 0)
			return 1;
		for (int i = 0; i < 100; i++) {
			char value[32];
			snprintf(value, sizeof(value), "%d", i);
			if (rados_conf_set(cluster, "client_mount_timeout", value) != 0 ||
			    rados_conf_get(cluster, "client_mount_timeout", value, sizeof(value)) != 0)
				return 1;
		}
		rados_shutdown(cluster);
	}
	return 0;
}
