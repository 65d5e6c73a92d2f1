// Step 1: group the points by cell. Cells live in a hash table, so empty space costs nothing.
#include "clustering/job.cuh"

constexpr int FAR = 1 << 26;

// In double, so that the cell's edge is still sharp far from the origin. Beyond FAR cells, neighbouring
// floats are more than the tolerance apart: each gets a cell of its own, which keeps indices within an int.
DEVICE int cell_index(float value, double cells_per_metre) {
  const double scaled = value * cells_per_metre;
  if (fabs(scaled) < FAR) return int(floor(scaled));
  const int beyond = __float_as_int(fabsf(value)) - __float_as_int(float(FAR / cells_per_metre));
  return value > 0 ? 2 * FAR + beyond : -2 * FAR - beyond;
}

DEVICE Key key_of(const Job& job, float3 p) {
  const double scale = job.cells_per_metre;
  return {cell_index(p.x, scale), cell_index(p.y, scale), cell_index(p.z, scale)};
}

DEVICE bool operator==(const Key& a, const Key& b) { return a.x == b.x && a.y == b.y && a.z == b.z; }

DEVICE u32 hash_of(const Key& key) { return scramble(scramble(scramble(key.x) + key.y) + key.z); }

DEVICE int find_cell(const Job& job, const Key& key) {
  for (u32 hash = hash_of(key);; ++hash) {
    const int cell = job.slots[hash & (job.slot_count - 1)].owner;
    if (cell == NONE || job.cells[cell].key == key) return cell;
  }
}

KERNEL clear_slots(FRAME) { empty_slots(job); }

KERNEL hash_points(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    if (!is_valid(job.cloud, p) || contains(job.skipped, read_label(job.labels, i))) {
      job.places[i] = {NONE, NONE};
      continue;
    }
    const Key key = key_of(job, p);
    const auto same_cell = [&](int other) { return key_of(job, read_point(job.cloud, other)) == key; };
    const int slot = claim_slot(job, hash_of(key), i, same_cell);
    job.places[i] = {slot, atomicAdd(&job.slots[slot].count, 1)};
  }
}

KERNEL make_cells(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    if (job.places[i].rank != 0) continue;
    Slot& slot = job.slots[job.places[i].cell];
    const int id = slot.owner = atomicAdd(&counters.cells, 1);
    Cell cell = {};
    cell.key = key_of(job, read_point(job.cloud, i));
    cell.count = slot.count;
    cell.start = atomicAdd(&counters.points, slot.count);
    cell.box = empty_box();
    cell.first_point = i;
    cell.first_tile = cell.cluster = NONE;
    job.cells[id] = cell;
    job.parents[id] = id;
  }
}

KERNEL fill_cells(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    Place& place = job.places[i];
    if (place.cell == NONE) continue;
    place.cell = job.slots[place.cell].owner;
    Cell& cell = job.cells[place.cell];
    const float3 p = read_point(job.cloud, i);
    job.points[cell.start + place.rank] = make_float4(p.x, p.y, p.z, 0);
    grow(cell.box, box_of(p.x, p.y, p.z));
    atomicMin(&cell.first_point, i);
  }
}
