#pragma once
typedef __half half;
typedef __half2 half2;
