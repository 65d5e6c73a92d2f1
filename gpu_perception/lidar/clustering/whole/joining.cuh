// Joins the fragments of one object: the counterpart of joining.py.
#include "lidar/clustering/whole/parting.cuh"
#include "frames/sectors.cuh"

static_assert(sizeof(Counters::hosts) >= ROUNDS * sizeof(int));

// Writes the range of the nearest low obstacle in each sector. Beyond it lies shadow.
KERNEL find_nearest_obstacles(const Job& __restrict__ job, Counters& counters) {
  for (int i : each_thread(job.join_gap ? job.cloud.count : 0)) {
    if (job.places[i].cell == NONE || height_above_ground(job, i) > SHADOW_HEIGHT) continue;
    const float3 p = level_point(job, i);
    int& nearest = job.nearest_obstacles[sector_of(p.x, p.y, SHADOW_SECTORS)];
    const int range = ordered(sqrtf(p.x * p.x + p.y * p.y));
    if (range < nearest) atomicMin(&nearest, range);
  }
}

// A coarse sensor leaves single sectors empty.
DEVICE float nearest_obstacle(const Job& job, int sector) {
  const auto at = [&](int step) {
    return from_ordered(job.nearest_obstacles[(sector + step + SHADOW_SECTORS) % SHADOW_SECTORS]);
  };
  return at(0) < INF ? at(0) : fmaxf(at(-1), at(1));
}

// Whether no ray went through the line between two places.
DEVICE bool in_shadow(const Job& job, const float* start, const float* end) {
  bool hidden = true;
  for (int step = 0; step < SHADOW_STEPS; ++step) {
    const float share = (step + 0.5f) / SHADOW_STEPS;
    const float x = start[0] + share * (end[0] - start[0]), y = start[1] + share * (end[1] - start[1]);
    hidden &= nearest_obstacle(job, sector_of(x, y, SHADOW_SECTORS)) < sqrtf(x * x + y * y) + SHADOW_MARGIN;
  }
  return hidden;
}

// Between the outlines, from above; infinite if they do not fit in a van together.
DEVICE float gap_within_a_van(const Fragment& a, const Fragment& b) {
  const auto extent = [&](int axis) {
    return fmaxf(high_of(a, axis), high_of(b, axis)) - fminf(low_of(a, axis), low_of(b, axis));
  };
  float gap = -INF;
  bool fits = false;
#pragma unroll
  for (int axis = 0; axis < AXES; ++axis) {
    fits |= extent(axis) <= VAN_LENGTH && extent((axis + AXES / 2) % AXES) <= VAN_WIDTH;
    gap = fmaxf(gap, fmaxf(low_of(a, axis) - high_of(b, axis), low_of(b, axis) - high_of(a, axis)));
  }
  return fits ? gap : INF;
}

// The larger has the higher rank, and of equals the earlier.
DEVICE u64 rank_of(const Fragment& fragment) { return pack_key(fragment.size, ~fragment.first_point); }

DEVICE bool belong_together(const Job& job, const Fragment& guest, const Fragment& host) {
  const float apart = squared_length(guest.centre[0] - host.centre[0], guest.centre[1] - host.centre[1], 0);
  if (apart > VAN_DIAGONAL * VAN_DIAGONAL || rank_of(host) <= rank_of(guest) || host.zone != guest.zone) return false;
  const float gap = gap_within_a_van(guest, host), widest = guest.floats || host.floats ? FLOATING_GAP : SHADOW_GAP;
  return gap < job.join_gap || (gap < widest * job.join_gap && in_shadow(job, guest.centre, host.centre));
}

// Writes what each fragment may do in this round, and lists those that others may join.
KERNEL list_hosts(const Job& __restrict__ job, Counters& counters, int round) {
  for (int id : each_thread(job.join_gap ? fragment_count(job, counters) : 0)) {
    Fragment& fragment = job.fragments[id];
    fragment.host = NONE, fragment.is_chosen = fragment.is_guest = false;
    if (!fragment.size || id < job.zone_count) continue;
    const float length = length_of(fragment), height = extent_of(fragment, Z), clearance = clearance_of(fragment);
    if (clearance + height >= VAN_HEIGHT || length > VAN_DIAGONAL) continue;
    const float2 centre = centre_of(fragment);
    fragment.centre[0] = centre.x, fragment.centre[1] = centre.y;
    fragment.zone = zone_of(job, centre.x, centre.y, low_of(fragment, Z));
    fragment.floats = clearance > FLOATING;
    const bool stands_tall = !fragment.floats && clearance + height > PERSON_HEIGHT;
    fragment.is_guest = !(stands_tall && length > PERSON_DEPTH && length < PERSON_LENGTH);
    if (length >= HOST_LENGTH && height > HOST_HEIGHT) job.hosts[atomicAdd(&counters.hosts[round], 1)] = id;
  }
}

// A warp for each guest. Reads the list of hosts; writes the largest that it fits with.
KERNEL choose_hosts(const Job& __restrict__ job, Counters& counters, int round) {
  for (int id : each_warp(job.join_gap ? fragment_count(job, counters) : 0)) {
    Fragment& guest = job.fragments[id];
    if (!guest.is_guest) continue;
    u64 best_rank = 0;
    int best = NONE;
    for (int i : Range(lane(), counters.hosts[round], WARP)) {
      const Fragment& host = job.fragments[job.hosts[i]];
      if (rank_of(host) > best_rank && belong_together(job, guest, host)) best_rank = rank_of(host), best = job.hosts[i];
    }
    if (warp_max(best_rank) == best_rank && best != NONE) guest.host = best, job.fragments[best].is_chosen = true;
  }
}

// Adds each guest to its host, unless it has guests of its own.
KERNEL join_hosts(const Job& __restrict__ job, Counters& counters) {
  for (int id : each_thread(job.join_gap ? fragment_count(job, counters) : 0)) {
    Fragment& guest = job.fragments[id];
    if (guest.host == NONE || guest.is_chosen) continue;
    Fragment& host = job.fragments[guest.joined = guest.host];
    const Fragment own = guest;
    for (int bound = 0; bound < BOUNDS; ++bound) {
      atomicMin(&host.low[bound], own.low[bound]);
      atomicMax(&host.high[bound], own.high[bound]);
    }
    atomicMin(&host.first_point, own.first_point);
    atomicAdd(&host.size, own.size);
    guest.size = 0;
  }
}
