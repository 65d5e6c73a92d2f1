// Takes the robot's own body out of the points' labels; see own_body.py.
#include "gpu/common.cuh"

struct Rows {
  int count;
  int rows[16];
};

// Reads and writes each point's cluster. Those of the rows become -1, and the later ones move up.
KERNEL leave_out(Rows gone, int point_count, int* cluster_of) {
  for (int point : each_thread(point_count)) {
    const int cluster = cluster_of[point];
    int earlier = 0;
    bool is_gone = false;
#pragma unroll
    for (int i = 0; i < sizeof(gone.rows) / sizeof(int); ++i)
      if (i < gone.count) earlier += gone.rows[i] < cluster, is_gone |= gone.rows[i] == cluster;
    cluster_of[point] = is_gone ? -1 : cluster - earlier;
  }
}
