// Finds how far each side of a vehicle's box can move before it meets a ray. See growth.py.
#include "frames/viewpoints.cuh"

struct Vehicle {
  float x;
  float y;
  float cos;
  float sin;
  float halves[2];
  float bottom;
  float room[4];  // backwards and forwards along each axis. It starts as what is wanted, and is never negative
};

struct Job {
  const float* xyz;
  int point_count;
  Viewpoints viewpoints;
  int count;
  const Vehicle* given;  // on the host, as is `rooms`
  Vehicle* vehicles;
  float* rooms;
};

struct Counters {
  int unused;  // every Program has some
};

// A part of a ray, as shares of its length.
class Stretch {
 public:
  float enters, leaves;

  // Keeps the part on which a coordinate is between two values. Returns whether any is left.
  DEVICE bool clip(float start, float step, float low, float high) {
    const float first = (low - start) / step, second = (high - start) / step;
    enters = fmaxf(enters, fminf(first, second)), leaves = fminf(leaves, fmaxf(first, second));
    return enters < leaves;
  }
};

// Copies the vehicles from the host.
KERNEL take_vehicles(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.count)) job.vehicles[i] = job.given[i];
}

DEVICE void limit_room(Vehicle& vehicle, int axis, float3 start, float3 ray, Stretch stretch) {
  if (!stretch.clip(start.z, ray.z, vehicle.bottom + BODY_BOTTOM, vehicle.bottom + BODY_TOP)) return;
  const float x = start.x - vehicle.x, y = start.y - vehicle.y, cos = vehicle.cos, sin = vehicle.sin;
  const float starts[] = {x * cos + y * sin, y * cos - x * sin}, steps[] = {ray.x * cos + ray.y * sin, ray.y * cos - ray.x * sin};

  // It grows longer first, and then wider along its new length.
  const float low = -vehicle.halves[1 - axis] - (axis ? vehicle.room[0] : 0);
  const float high = vehicle.halves[1 - axis] + (axis ? vehicle.room[1] : 0), rounding = fminf(ROUNDING, (high - low) / 4);
  if (!stretch.clip(starts[1 - axis], steps[1 - axis], low + rounding, high - rounding)) return;

  for (int side = 0; side < 2; ++side) {
    const auto beyond = [&](float share) { return (side ? 1 : -1) * (starts[axis] + share * steps[axis]) - vehicle.halves[axis]; };
    const float first = beyond(stretch.enters), last = beyond(stretch.leaves), room = fmaxf(fminf(first, last), 0);
    int* known = reinterpret_cast<int*>(&vehicle.room[2 * axis + side]);
    if (fmaxf(first, last) > 0 && ordered(room) < *known) atomicMin(known, ordered(room));
  }
}

// Reads the points; lowers each vehicle's room along one of its axes.
KERNEL find_room(const Job& __restrict__ job, Counters& counters, int axis) {
  for (int i : each_thread(job.point_count)) {
    const float3 start = offset_of(job.viewpoints, sensor_of(job.viewpoints, i));
    const float3 ray = float3{job.xyz[i], job.xyz[job.point_count + i], job.xyz[2 * job.point_count + i]} - start;
    if (!isfinite(ray.x)) continue;
    const Stretch whole = {0, 1 - ROUNDING / sqrtf(ray.x * ray.x + ray.y * ray.y)};
    for (int vehicle = 0; vehicle < job.count; ++vehicle) limit_room(job.vehicles[vehicle], axis, start, ray, whole);
  }
}

// Copies the results to the host.
KERNEL hand_over(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(4 * job.count)) job.rooms[i] = job.vehicles[i / 4].room[i % 4];
}
