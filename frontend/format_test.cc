#include "heddle/frontend/format.h"

#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/frontend/parse.h"

namespace heddle {
namespace {

std::string Formatted(const std::string& text) {
  const absl::StatusOr<std::string> result = Format({"k.hd", text});
  return result.value_or(std::string(result.status().message()));
}

TEST(FormatTest, SpacesAndIndentsAndKeepsComments) {
  const std::string neat = R"(# Top.
kernel k(a: f32[N],  # The input.
         n: i32) -> (b: f32[N]) {
  # First.
  func (m, s)[i] = (-inf, 0.0)

  repeat l in 1..3 { func g$l[i] = a[i] - -l * g$(l - 1)[i] }
  for i in 0..N + 1 reverse {
    top: b[i] max= select(
        not (i < 2), a[i], ~n
    ) +
      1
    # Last.
  }
}
schedule s for k {
  w = a.in(top)
  top.split(i, io, ii, 4, tail=guard)
    .bind(io, g.0); specialize(N > 4) {}
}
# End.
)";
  EXPECT_EQ(Formatted(neat), neat);
  EXPECT_EQ(
      Formatted(
          "\xEF\xBB\xBF\n# Top.  \r\nkernel k( a :f32 [N] ,# The input.\r\n"
          "n:i32)->(b:f32[N]){\n\n# First.\n"
          "\tfunc(m,s) [i]=(- inf,0.0)\n\n\n\n"
          "repeat l in 1 .. 3{func g$l[i]=a[i]- - l*g$( l-1 )[i]}\n"
          "for i in 0..N+1 reverse{\ntop :b[i]max=select (\nnot(i<2),a[i],~ "
          "n\n)+\n1\n"
          "# Last.\n\n}\n   }\nschedule s for k{\nw=a . in (top)\n"
          "top.split(i,io,ii,4,tail = guard)\n.bind(io,g.0) ;specialize (N>4){ "
          "}\n}\n# End."),
      neat);
}

TEST(FormatTest, KeepsASplicedNameWhole) {
  const std::string text = "def f(a) = a$(1)b or a$(1) and a\n";
  EXPECT_EQ(Formatted(text), text);
}

TEST(FormatTest, AlignsOnlySoFarUnderALongLine) {
  const std::string head = "const A = " + std::string(250, 'a') + " + f(1,\n";
  EXPECT_EQ(Formatted(head + "2)"), head + std::string(200, ' ') + "2)\n");
}

TEST(FormatTest, RefusesASyntaxError) {
  EXPECT_THAT(Formatted("kernel k( {"), testing::StartsWith("k.hd:1:"));
  EXPECT_EQ(Formatted("\n\n"), "");
}

TEST(FormatTest, EveryExampleSettlesAndStillParses) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator("examples")) {
    if (entry.path().extension() == ".hd") {
      std::ostringstream text;
      text << std::ifstream(entry.path()).rdbuf();
      const std::string once = Formatted(text.str());
      EXPECT_EQ(Formatted(once), once);
      EXPECT_TRUE(Parse({"k.hd", once}).ok()) << once;
      ++count;
    }
  }
  EXPECT_GT(count, 20);
}

}  // namespace
}  // namespace heddle
