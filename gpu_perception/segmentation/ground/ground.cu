// Geometric ground segmentation. grid.py describes the method and defines the constants.
#include "segmentation/results.cuh"

static_assert(SECTORS == THREADS, "the sweep has a thread for each sector");
static_assert(RINGS == 192, "the lengths in Job");
constexpr int CELLS = RINGS * SECTORS;
constexpr int INVALID = -1;

struct Place {
  int cell;
  int height;
};

struct Cell {
  int lowest;
  int upright;
};

struct Level {
  int height;
  int trusted;  // the cell's lowest point is on the ground
};

struct Job {
  Cloud cloud;
  int outwards[192];
  int sideways[192];
  int flat_thickness;
  int upright_thickness;
  u32 ground_label;
  u32 other_label;

  Place* places;
  Cell* cells;
  Level* levels;
  int* tops;  // the greatest height that is ground
  Results results;
};

struct Counters {
  int unused;
};

DEVICE Place place_of(float3 p) {
  const float ring = (sqrtf(sqrtf(p.x * p.x + p.y * p.y) + RING_OFFSET) - sqrtf(RING_OFFSET)) * RING_SCALE;
  // Grows with the bearing from 0 to 4, as an angle would, but rounds the same on every device.
  const float lean = p.y / fmaxf(fabsf(p.x) + fabsf(p.y), 1e-20f);
  const float sector = (p.x >= 0 ? 1 + lean : 3 - lean) * (SECTORS / 4);
  const float height = floorf(clamp(p.z * 1000, -float(HEIGHT_LIMIT), float(HEIGHT_LIMIT)));
  return {int(fminf(ring, RINGS - 1)) * SECTORS + int(fminf(sector, SECTORS - 1)), int(height) + HEIGHT_LIMIT};
}

DEVICE bool is_flat(Cell cell) { return cell.lowest != NO_POINT && !cell.upright; }

KERNEL clear_cells(FRAME) {
  for (int cell : each_thread(CELLS)) job.cells[cell] = {NO_POINT, false};
}

KERNEL find_lowest(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    const float3 p = read_point(job.cloud, i);
    const auto tame = [](float value) { return clamp(value, -1e30f, 1e30f); };  // so rotating cannot overflow
    const float3 level = job.cloud.tilted ? rotate(job.cloud, {tame(p.x), tame(p.y), tame(p.z)}) : p;
    const Place place = job.places[i] = is_valid(job.cloud, p) ? place_of(level) : Place{INVALID, 0};
    if (place.cell != INVALID) atomicMin(&job.cells[place.cell].lowest, place.height);
  }
}

KERNEL find_upright(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    const Place place = job.places[i];
    if (place.cell == INVALID) continue;
    const int above = place.height - job.cells[place.cell].lowest;
    if (above > UPRIGHT_FROM && above < UPRIGHT_TO) job.cells[place.cell].upright = true;
  }
}

// The median of the sectors' first flat cells. Without any, a height far below all points.
DEVICE int height_under_sensor(const Cell* cells) {
  __shared__ int firsts[SECTORS];
  int first = NO_POINT;
#pragma unroll 32
  for (int ring = RINGS - 1; ring >= 0; --ring) {
    const Cell cell = cells[ring * SECTORS + threadIdx.x];
    if (is_flat(cell)) first = cell.lowest;
  }
  firsts[threadIdx.x] = first;
  __syncthreads();
  int count = 0, lower = 0;
  for (int other : firsts) {
    count += other != NO_POINT;
    lower += other < first;
  }
  return block_max(first != NO_POINT && lower <= count / 2 ? first : -NO_POINT);
}

KERNEL sweep(FRAME) {
  constexpr int AHEAD = 16;  // rings that are fetched together, since each barrier would wait for memory
  __shared__ int ceilings[2][SECTORS], outwards[RINGS], sideways[RINGS];
  for (int ring : within_block(RINGS)) {
    outwards[ring] = job.outwards[ring];
    sideways[ring] = job.sideways[ring];
  }
  const int sector = threadIdx.x, left = (sector + SECTORS - 1) % SECTORS, right = (sector + 1) % SECTORS;
  const int foot = job.upright_thickness;
  Level* levels = job.levels;
  int level = height_under_sensor(job.cells), ceiling = level, floor = level;

  for (int first = 0; first < RINGS; first += AHEAD) {
    Cell cells[AHEAD];
#pragma unroll
    for (int i = 0; i < AHEAD; ++i) cells[i] = job.cells[(first + i) * SECTORS + sector];
#pragma unroll
    for (int i = 0; i < AHEAD; ++i) {
      const int ring = first + i, lowest = cells[i].lowest;
      int* shared = ceilings[i % 2];
      shared[sector] = ceiling;
      __syncthreads();
      ceiling = min(ceiling, min(shared[left], shared[right]) + sideways[ring]) + outwards[ring];
      floor -= outwards[ring];
      const bool accepted = is_flat(cells[i]) && lowest <= ceiling + KERB;
      const bool trusted = accepted && lowest >= floor - UPRIGHT_FROM;
      const int height = max(lowest, floor);
      if (accepted) {
        level = ceiling = floor = height;
      } else {
        ceiling = min(ceiling, height + foot);
        level = min(level, ceiling);
      }
      levels[ring * SECTORS + sector] = {level, trusted};
    }
  }
}

KERNEL fill_surface(FRAME) {
  for (int cell : each_thread(CELLS)) {
    if (job.cells[cell].lowest == NO_POINT) continue;
    const int ring = cell / SECTORS, sector = cell % SECTORS;
    int count = 0, total = 0;
    if (!job.levels[cell].trusted)
      for (int r = max(ring - FILL_RADIUS, 0); r <= min(ring + FILL_RADIUS, RINGS - 1); ++r)
        for (int step = -FILL_RADIUS; step <= FILL_RADIUS; ++step) {
          const int other = r * SECTORS + (sector + step + SECTORS) % SECTORS;
          const int trusted = job.levels[other].trusted;
          count += trusted;
          total += trusted * job.cells[other].lowest;
        }
    const int surface = count ? total / count : job.levels[cell].height;
    job.tops[cell] = surface + (job.cells[cell].upright ? job.upright_thickness : job.flat_thickness);
  }
}

KERNEL label_points(FRAME) {
  for (int i : each_thread(job.cloud.count)) {
    const Place place = job.places[i];
    if (place.cell == INVALID)
      write_result(job.results, i, false, 0, 0);
    else
      write_result(job.results, i, true, place.height <= job.tops[place.cell] ? job.ground_label : job.other_label, 1);
  }
}
