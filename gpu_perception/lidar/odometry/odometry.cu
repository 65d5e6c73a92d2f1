// Odometry. odometry.py describes the method.
#include "lidar/odometry/alignment.cuh"
#include "lidar/odometry/patches.cuh"

// Byte by byte, since point steps such as 22 leave numbers unaligned.
DEVICE void add_to(const Column& column, int point, float change) {
  const u32 bits = __float_as_uint(read_float(column, point) + change);
  u8* at = const_cast<u8*>(locate(column, point));
  for (int i = 0; i < 4; ++i) at[i] = bits >> 8 * i;
}

// Reads and writes a copy of the cloud: moves each valid point to where it was at the stamp.
KERNEL deskew_points(const Job& job, Counters&) {
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    if (!is_valid(job.cloud, p)) continue;
    const float lag = share_of_sweep(job.times, i) - job.at_stamp;
    const float3 once = job.sweep.shift + cross(job.sweep.turn, p + job.cloud.centre);
    const float3 way = lag * (once + lag / 2 * cross(job.sweep.turn, once));
    add_to(job.cloud.x, i, way.x);
    add_to(job.cloud.y, i, way.y);
    add_to(job.cloud.z, i, way.z);
  }
}
