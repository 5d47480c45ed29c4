// m1 has no double precision, so it is named as unable to run this and is never chosen.
kernel void scale(global double *values, double by) { values[get_global_id(0)] *= by; }
