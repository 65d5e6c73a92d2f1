// Euclidean clustering, in the order that the steps run.
#include "clustering/grid.cuh"
#include "clustering/link.cuh"
#include "clustering/crowded.cuh"
#include "clustering/whole/joining.cuh"
#include "clustering/number.cuh"
#include "clustering/describe.cuh"
#include "clustering/boxes.cuh"
