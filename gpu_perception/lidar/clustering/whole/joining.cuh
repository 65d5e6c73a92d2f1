// Joins the fragments of one object: the counterpart of joining.py.
#include "lidar/clustering/whole/parting.cuh"

static_assert(sizeof(Counters::hosts) >= ROUNDS * sizeof(int));

// Whether no ray went through the line between their centres.
DEVICE bool is_hidden_between(const Job& job, const Part& a, const Part& b) {
  bool hidden = true;
  for (int step = 0; step < SHADOW_STEPS; ++step) {
    const float share = (step + 0.5f) / SHADOW_STEPS;
    hidden &= in_shadow(job, a.x + share * (b.x - a.x), a.y + share * (b.y - a.y));
  }
  return hidden;
}

// Two outlines together, from above.
class Union {
 public:
  float length = 0, width = INF, gap = -INF, distance = -INF;
  bool fits_a_car = false;

  DEVICE Union(const Fragment& a, const Fragment& b) {
    const auto extent = [&](int axis) {
      return fmaxf(high_of(a, axis), high_of(b, axis)) - fminf(low_of(a, axis), low_of(b, axis));
    };
#pragma unroll
    for (int axis = 0; axis < AXES; ++axis) {
      length = fmaxf(length, extent(axis)), width = fminf(width, extent(axis));
      fits_a_car |= extent(axis) <= CAR_LENGTH && extent((axis + AXES / 2) % AXES) <= CAR_WIDTH;
      distance = fmaxf(distance, fmaxf(fminf(low_of(a, axis), low_of(b, axis)), -fmaxf(high_of(a, axis), high_of(b, axis))));
      gap = fmaxf(gap, fmaxf(low_of(a, axis) - high_of(b, axis), low_of(b, axis) - high_of(a, axis)));
    }
  }
};

// Of a guest and a host.
DEVICE bool belong_together(const Job& job, const Part& a, const Part& b) {
  const Union both(job.fragments[a.fragment], job.fragments[b.fragment]);
  const float gap = both.gap, width = both.width - (both.length - b.length) * (AXIS_STEP / 2);
  const bool is_in_line = width <= b.width + job.tolerance && both.length <= LORRY_LENGTH;
  const bool is_wall = a.is_tile && gap < job.join_gap + job.tolerance && width < fminf(job.tolerance * (TILE_SIDE / 2), both.distance);
  const bool is_patch = fmaxf(width, b.width) < job.tolerance / 2 && gap < STRIDE;
  if (b.is_tile) return is_in_line && (is_wall || is_patch);

  if (a.is_leg && b.is_leg && both.length < STRIDE && min(a.mover, b.mover) == NONE) return true;
  if (a.mover != NONE || b.mover != NONE) return a.mover == b.mover && width < LORRY_WIDTH + MARGIN;
  const bool may_be_a_lorry = b.length > CAR_LENGTH - 1 && b.top > PERSON_HEIGHT && (a.floats || a.top > PERSON_HEIGHT);
  if (may_be_a_lorry && is_in_line && gap < SHADOW_GAP * job.join_gap) return true;

  const bool is_person = a.is_upright && (a.stands || a.top > b.top + SLIVER);
  if (is_person || !b.is_body || !both.fits_a_car || fmaxf(a.top, b.top) >= CAR_HEIGHT) return false;
  const float widest = a.floats || b.floats ? FLOATING_GAP : SHADOW_GAP;
  return gap < job.join_gap || (gap < widest * job.join_gap && is_hidden_between(job, a, b));
}

DEVICE Part part_of(const Job& job, int id) {
  const Fragment& fragment = job.fragments[id];
  const float length = length_of(fragment), height = extent_of(fragment, Z), clearance = clearance_of(fragment);
  const float2 centre = centre_of(fragment);
  Part part = {pack_key(fragment.size, ~fragment.first_point), centre.x, centre.y, length, INF, clearance + height};
  for (int axis = 0; axis < AXES; ++axis) part.width = fminf(part.width, extent_of(fragment, axis));
  const int zone = zone_of(job, centre.x, centre.y, low_of(fragment, Z));
  part.fragment = id, part.mover = zone != NONE && length <= 2 * job.zones[zone].half_length + MARGIN ? zone : NONE;

  part.is_tile = is_tile(job, id), part.floats = clearance > FLOATING;
  part.is_upright = part.top > CHILD_HEIGHT && length > SLIVER && length < STRIDE && (!part.floats || height > FLOATING);
  part.stands = !part.floats || height > CHILD_HEIGHT;
  part.is_leg = height < SLIVER && length < STRIDE / 2, part.is_body = length >= STRIDE && height > FLOATING;
  const bool is_host = part.is_body || part.is_tile || part.mover != NONE;
  part.reach = is_host ? fminf(length + CAR_LENGTH, LORRY_LENGTH / 2) : part.is_leg * STRIDE;
  return part;
}

// Lists what each fragment may be in this round, and apart from that those that others may join.
KERNEL list_parts(const Job& __restrict__ job, Counters& counters, int round) {
  for (int id : each_thread(job.join_gap ? fragment_count(job, counters) : 0)) {
    Fragment& fragment = job.fragments[id];
    fragment.host = NONE, fragment.is_chosen = false;
    if (!fragment.size || id < job.zone_count) continue;
    const Part part = part_of(job, id);
    const int number = atomicAdd(&counters.parts[round], 1);
    job.parts[number] = part;
    if (part.reach) job.hosts[atomicAdd(&counters.hosts[round], 1)] = {part.x, part.y, part.reach, __int_as_float(number)};
  }
}

// A warp for each guest. Reads the list of hosts; writes the largest that it belongs to.
KERNEL choose_hosts(const Job& __restrict__ job, Counters& counters, int round) {
  for (int number : each_warp(counters.parts[round])) {
    const Part guest = job.parts[number];
    u64 best_rank = guest.rank;
    int best = NONE;
    for (int i : Range(lane(), counters.hosts[round], WARP)) {
      const float4 place = job.hosts[i];
      if (!(squared_length(guest.x - place.x, guest.y - place.y, 0) < place.z * place.z)) continue;
      const Part host = job.parts[__float_as_int(place.w)];
      if (host.rank > best_rank && guest.is_tile <= host.is_tile && belong_together(job, guest, host))
        best_rank = host.rank, best = host.fragment;
    }
    if (warp_max(best_rank) == best_rank && best != NONE)
      job.fragments[guest.fragment].host = best, job.fragments[best].is_chosen = true;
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
