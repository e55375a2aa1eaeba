// The text that is written. What it means is the conformance suite's to test.

#include "heddle/backends/opencl/source/source.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "heddle/ir/text/parser.h"
#include "heddle/ir/traverse_stmt.h"

namespace heddle::opencl {
namespace {

// One kernel, with a size n, a thread index i, an input a, an output b and a
// shared buffer. In `statements`, a prefetch stands for a barrier.
gpu::Program Parse(std::string_view element, std::string_view statements) {
  std::string text = "function f(n: i64 within 0..2**48, i: i64 within 0..8) {";
  for (const char* name : {"a", "b", "tile"}) {
    absl::StrAppend(&text, "allocate ", name, ": *", element, " in heap(n)\n");
  }
  Function function =
      ParseFunction({"test.ir", absl::StrCat(text, statements, "\n}")}).value();
  auto buffer = [&](int i) {
    return std::get<Allocate>(function.body[i]).buffer;
  };
  const Scalar type = buffer(0).element;
  gpu::Kernel kernel = {
      .name = "dot",
      .parameters = {{function.parameters[0]},
                     {buffer(0).symbol, type},
                     {buffer(1).symbol, type, true}},
      .threads = {8, 1, 1},
      .thread_index = {function.parameters[1]},
      .shared = {{buffer(2).symbol, type, 16, 8}},
      .shared_bytes = 80,
      .body = {function.body.begin() + 3, function.body.end()}};
  ForEachStmt(kernel.body, [](Stmt& stmt) {
    if (std::holds_alternative<Prefetch>(stmt)) {
      stmt = Barrier{};
    }
  });
  return {.context = function.context, .kernels = {std::move(kernel)}};
}

// The kernel's text after its prologue.
std::string Body(std::string_view statements) {
  const std::string text = WriteSource(Parse("f32", statements)).value().text;
  const size_t begin = text.find('\n', text.find("#define i "));
  return text.substr(begin, text.rfind('}') - begin);
}

TEST(SourceTest, WritesAKernel) {
  gpu::Program program = Parse("f32", "if i < n { b[i] += 2 * a[i] }");
  program.strict = true;
  const Source source = WriteSource(program).value();
  EXPECT_EQ(source.symbols, std::vector<std::string>{"k0_dot"});
  EXPECT_EQ(source.text, R"(#pragma OPENCL FP_CONTRACT OFF

__kernel __attribute__((reqd_work_group_size(8, 1, 1)))
void k0_dot(
    long n,
    __global const float* restrict a, long a_offset,
    __global float* restrict b, long b_offset) {
  a += a_offset;
  b += b_offset;
  __local uchar shared_memory[80] __attribute__((aligned(16)));
  __local float* tile = (__local float*)(shared_memory + 16);
  #define i ((int)get_local_id(0))
  if (i < n) {
    b[i] += 2.0f * a[i];
  }
}
#undef i
)");
}

TEST(SourceTest, AsksOnlyForTheExtensionsThatItUses) {
  using Names = std::vector<std::string>;
  auto extensions = [](std::string_view element, std::string_view statements) {
    return WriteSource(Parse(element, statements)).value().extensions;
  };
  EXPECT_EQ(extensions("f16", "atomic b[0] += fma(a[i], a[i], a[i])"), Names{});
  EXPECT_EQ(extensions("bf16", "b[i] = bf16(n)"), Names{});
  EXPECT_EQ(extensions("f32", "b[i] = f32(f64(a[i]))"), Names{"cl_khr_fp64"});
  EXPECT_EQ(extensions("u64", "atomic b[0] max= a[i]"),
            Names{"cl_khr_int64_base_atomics"});
}

TEST(SourceTest, SharedBytesMayChangeTheirType) {
  gpu::Program program = Parse("f32", "b[i] = tile[i]");
  const Expr counts = program.context->NewVar("counts", Scalar::kPointer);
  program.kernels[0].shared.push_back({counts, Scalar::kI16, 48, 16});
  EXPECT_EQ(WriteSource(program)->text.find("may_alias"), std::string::npos);
  program.kernels[0].shared.back().offset = 32;
  EXPECT_NE(WriteSource(program)->text.find(
                "typedef short __attribute__((may_alias)) counts_element;\n"
                "  __local counts_element* counts = "),
            std::string::npos);
}

TEST(SourceTest, AWideVectorIsALoopOfNativeOnes) {
  EXPECT_EQ(Body("b[ramp(i, 1, 1024)] = a[ramp(0, 1, 1024)] * x1024(2)"), R"(
  for (int part = 0; part < 64; ++part) {
    vstore16(vload16(0, a + part * 16) * (float16)(2.0f), 0, b + (i + part * 16));
  }
)");
}

TEST(SourceTest, AVariableIsAVectorUntilItsLanesAreNeeded) {
  EXPECT_EQ(Body("let v = a[ramp(i, 1, 4)]; let m = v < x4(0)\n"
                 "b[ramp(0, 1, 4) if m] = x4(1)"),
            R"(
  const float4 v = vload4(0, a + i);
  uchar m[4] = {0};
  {
    float v_lanes[4] = {0};
    vstore4(v, 0, v_lanes);
    #pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      m[lane] = v_lanes[lane] < 0.0f;
    }
  }
  #pragma unroll
  for (int lane = 0; lane < 4; ++lane) {
    if (m[lane] != 0) {
      b[lane] = 1.0f;
    }
  }
)");
}

TEST(SourceTest, OnlyATailGoesLaneByLane) {
  EXPECT_EQ(Body("let m = ramp(i, 1, 4) < x4(n)\n"
                 "b[ramp(i, 1, 4) if m] = a[ramp(i, 1, 4) if m]"),
            R"(
  if (i + 3 < n) {
    vstore4(vload4(0, a + i), 0, b + i);
  } else {
    #pragma unroll
    for (int lane = 0; lane < 4; ++lane) {
      if (i + lane < n) {
        b[i + lane] = a[i + lane];
      }
    }
  }
)");
}

TEST(SourceTest, AVectorThatMayNotBeThereIsLoadedInABranch) {
  EXPECT_EQ(Body("b[ramp(i, 1, 4)] = a[ramp(i, 1, 4) if x4(i < n)]"), R"(
  float4 t1 = (float4)(0.0f);
  if (i < n) t1 = vload4(0, a + i);
  vstore4(t1, 0, b + i);
)");
}

TEST(SourceTest, WhatFollowsFromTheThreadIsNotKeptAcrossABarrier) {
  EXPECT_EQ(Body("let mine = 7 - i; let half = n / 2; tile[mine] = a[half]\n"
                 "prefetch a[0]; b[half + i] = tile[mine / 2]"),
            R"(
  const long half_ = n >> 1;
  const int mine = 7 - i;
  tile[mine] = a[half_];
  barrier(CLK_LOCAL_MEM_FENCE);
  const int mine_2 = 7 - i;
  b[half_ + i] = tile[mine_2 >> 1];
)");
}

TEST(SourceTest, OnlyAFewLoopsAreOpenToImplicitBarriers) {
  std::string nests;
  for (int i = 0; i < 4; ++i) {
    nests += "for k in 0..n { b[i] += a[k] }\n";
  }
  const std::string body = Body(nests);
  EXPECT_EQ(body.substr(body.find("  if")), R"(  if (heddle_each_thread(8)) {
    for (long k = 0; k < n; ++k) {
      b[i] += a[k];
    }
  }
)");
}

TEST(SourceTest, AThreadThatFailsStillReachesItsBarriers) {
  EXPECT_EQ(Body(R"(for k in 0..n {
                      if i < n { assert i < k, "{} is far", i }
                      prefetch a[0]
                      assert k < 9, "too many"
                    })"),
            R"(
  heddle_counters(4);
  for (long k = 0; k < n; ++k) {
    heddle_begin(0, k);
    #define k ((long)heddle_counter(0, k))
    if (i < n) {
      if (!(i < k)) {
        // {} is far
        if (atomic_cmpxchg((volatile __global int*)failure, 0, 1) == 0) {
          failure[1] = i;
        }
        goto leave1;
      }
    }
    leave1:;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (!(k < 9)) {
      // too many
      atomic_cmpxchg((volatile __global int*)failure, 0, 2);
      return;
    }
    #undef k
    heddle_end();
  }
)");
}

}  // namespace
}  // namespace heddle::opencl
