#pragma once

#include <string>
#include <vector>

namespace hedgerow {

// The instruction sets that this CPU and its operating system can run, lowest first. The features
// tested are those that CMakeLists.txt turns on for each.
inline std::vector<std::string> supported_instruction_sets() {
#if defined(__x86_64__)
  std::vector<std::string> sets{"baseline"};
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return sets;
  sets.emplace_back("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw")) {
    sets.emplace_back("avx512");
  }
  return sets;
#elif defined(__aarch64__)
  return {"neon"};
#else
  return {"baseline"};
#endif
}

}  // namespace hedgerow
