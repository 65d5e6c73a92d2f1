// Geometric ground segmentation. __init__.py describes the method, and constants.py defines the constants.
#include "segmentation/ground/cells.cuh"
#include "segmentation/ground/plane.cuh"
#include "segmentation/ground/surface.cuh"
#include "segmentation/ground/labels.cuh"
