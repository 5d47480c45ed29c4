#pragma once
namespace cooperative_groups {
using namespace __zoo_groups;
}
