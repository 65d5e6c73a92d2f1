// What is remembered of the floor and the free space above it: the counterpart of cells.py.
#include "lidar/mapping/drops.cuh"

DEVICE bool is_under_the_robot(const Job& job, float3 p) {
  return contains(job.ego_box, {p.x + job.shift.x, p.y + job.shift.y, job.ego_box.bounds[2]});
}

DEVICE Cell updated_cell(const Job& job, int index) {
  const float *plan = job.window.from_plan, x = middle_of(job, index % job.side), y = middle_of(job, index / job.side);
  float3 place = {(plan[0] * x + plan[1] * y) + plan[2], (plan[3] * x + plan[4] * y) + plan[5], 0};
  bool is_free = false, is_floor = false, is_edge = false, is_hidden = false, is_void = false;
  for (int sensor = 0; sensor < job.viewpoints.count; ++sensor) {
    const Sight sight = from_sensor(job, sensor, place);
    is_free |= sight.range < job.free_ranges[sight.direction];
    is_floor |= is_seen_floor(job, sight);
    const Drop drop = job.drops[sight.direction];
    const float start = fmaxf(fmaxf(drop.safe, drop.crossing - EDGE_DOUBT), drop.crossing / 2);
    if (!(sight.range >= start)) continue;
    is_hidden = true;
    is_void |= sight.range >= drop.crossing && sight.range < drop.landing;
    if (sight.range < fmaxf(start, drop.crossing) + job.edge_depth) is_edge = true, place.z = drop.level;
  }

  Cell cell = old_cell(job, index);
  if (is_edge) cell.level = apply(job.window.to_memory, place).z;
  if (is_floor || (cell.state == FLOOR && !is_void)) cell.state = FLOOR;
  else if (is_edge || (cell.state == HOLE && !job.has_ground[index])) cell.state = is_under_the_robot(job, place) ? HIDDEN : HOLE;
  else if (is_hidden) cell.state = HIDDEN;
  else if (job.has_ground[index] || (is_free && cell.state == UNSEEN)) cell.state = OPEN;
  return cell;
}
