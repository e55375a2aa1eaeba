#include <png.h>
#include <turbojpeg.h>

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "heddle/tools/arrays/elements.h"
#include "heddle/tools/arrays/files.h"
#include "heddle/tools/arrays/npy.h"
#include "heddle/tools/arrays/picture.h"
#include "heddle/tools/arrays/picture_array.h"

namespace heddle::arrays {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using ::testing::HasSubstr;

Tensor Make(Scalar type, const std::vector<int64_t>& shape,
            const std::vector<double>& values) {
  Tensor tensor = NewTensor(type, shape).value();
  const Elements elements(tensor);
  for (int64_t i = 0; i < elements.size(); ++i) {
    const double value = values[i % std::ssize(values)];
    if (elements.type().is_float()) {
      elements.SetFloat(i, value);
    } else {
      elements.SetInteger(i, static_cast<int64_t>(value));
    }
  }
  return tensor;
}

// "u8[2] 1 2"
std::string Text(const Tensor& tensor) {
  std::string text = Describe(tensor);
  for (int64_t i = 0; i < tensor.size(); ++i) {
    text += " " + Elements(tensor).Text(i);
  }
  return text;
}
std::string Text(const Picture& picture) { return Text(picture.samples); }
template <typename T>
std::string Text(const absl::StatusOr<T>& result) {
  return result.ok() ? Text(*result) : std::string(result.status().message());
}

std::string Npy(const std::string& descr, const std::string& shape,
                const std::string& data, const std::string& fortran = "False",
                char version = 1) {
  const std::string header = "{'descr': " + descr +
                             ", 'fortran_order': " + fortran +
                             ", 'shape': " + shape + ", }\n";
  return "\x93NUMPY"s + version + '\0' + static_cast<char>(header.size()) +
         std::string(version == 1 ? 1 : 3, '\0') + header + data;
}

TEST(NpyTest, ReadsWhatNumpyWrites) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Npy("'<i2'", "(2,)", "\x01\x00\xFE\xFF"s), "i16[2] 1 -2"},
      {Npy("'>i2'", "(2L,)", "\x00\x01\xFF\xFE"s), "i16[2] 1 -2"},
      {Npy("'>f4'", "()", "\x3F\xC0\x00\x00"s), "f32[] 1.5"},
      {Npy("'<f2'", "(1,)", "\x00\x3E"s, "False", 2), "f16[1] 1.5"},
      {Npy("'|b1'", "(2,)", "\x00\x07"s, "False", 3), "bool[2] false true"},
      {Npy("'<f8'", "(3, 0)", "", "True"), "f64[3, 0]"},
      {Npy("'<u8'", "(1,)", std::string(8, '\xFF')),
       "u64[1] 18446744073709551615"},
      {Npy("'|u1'", "(2, 1, 3)", "\1\4\2\5\3\6", "True"),
       "u8[2, 1, 3] 1 2 3 4 5 6"},
  };
  for (const auto& [file, want] : cases) {
    EXPECT_EQ(Text(DecodeNpy(file)), want);
  }
}

TEST(NpyTest, SaysWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Npy("'<f4'", "(3,)", "1234"), "truncated"},
      {Npy("'<f4'", "(1000000, 1000000)", ""), "truncated"},
      {Npy("'<f4'", "(4294967296, 4294967296)", ""), "impossibly large"},
      {Npy("'<f4'", "(-1,)", ""), "damaged"},
      {Npy("'<f4'", "()", "1234", "Maybe"), "damaged"},
      {Npy("'|O'", "(1,)", "pickle"), "Python objects"},
      {Npy("'<c8'", "(0,)", ""), "complex"},
      {Npy("[('x', '<f4')]", "(0,)", ""), "structured"},
      {Npy("'<f4'", "(0,)", "", "False", 4), "version 4"},
  };
  for (const auto& [file, want] : cases) {
    EXPECT_THAT(Text(DecodeNpy(file)), HasSubstr(want));
  }
}

TEST(NpyTest, WritesAnAlignedHeader) {
  EXPECT_EQ(EncodeNpy(Make(Scalar::kU8, {2}, {1, 2})).value(),
            "\x93NUMPY\x01\x00\x76\x00"s +
                "{'descr': '|u1', 'fortran_order': False, 'shape': (2,), }" +
                std::string(60, ' ') + "\n\1\2");
}

TEST(NpyTest, EveryTypeComesBackAndBf16AsF32) {
  for (uint8_t i = 0; Type(static_cast<Scalar>(i)).is_value(); ++i) {
    const auto type = static_cast<Scalar>(i);
    const Scalar stored = type == Scalar::kBf16 ? Scalar::kF32 : type;
    EXPECT_EQ(Text(DecodeNpy(EncodeNpy(Make(type, {2, 3}, {1, 0})).value())),
              Text(Make(stored, {2, 3}, {1, 0})));
  }
}

TEST(ElementsTest, Bf16RoundsToNearestEven) {
  EXPECT_EQ(Text(Make(Scalar::kBf16, {3}, {257, 259, NAN})),
            "bf16[3] 256 260 nan");
}

// A PNG of two equal rows, of a kind that EncodePng does not write.
std::string Png(int color, int bits, int width, std::vector<png_byte> row,
                int interlace = PNG_INTERLACE_NONE) {
  std::string file;
  png_structp png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  png_set_write_fn(
      png, &file,
      [](png_structp from, png_bytep data, size_t length) {
        static_cast<std::string*>(png_get_io_ptr(from))
            ->append(data, data + length);
      },
      [](png_structp) {});
  png_set_IHDR(png, info, width, 2, bits, color, interlace, 0, 0);
  if (color == PNG_COLOR_TYPE_PALETTE) {
    const std::array<png_color, 2> palette = {{{1, 2, 3}, {4, 5, 6}}};
    const png_byte alpha = 9;
    png_set_PLTE(png, info, palette.data(), 2);
    png_set_tRNS(png, info, &alpha, 1, nullptr);
  }
  std::array rows = {row.data(), row.data()};
  png_set_rows(png, info, rows.data());
  png_write_png(png, info, 0, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

TEST(PngTest, ReadsEveryKind) {
  EXPECT_EQ(Text(DecodePng(Png(PNG_COLOR_TYPE_GRAY, 2, 2, {0b0111'0000}))),
            "u8[2, 2, 1] 85 255 85 255");
  EXPECT_EQ(Text(DecodePng(Png(PNG_COLOR_TYPE_GRAY, 16, 1, {1, 2}))),
            "u16[2, 1, 1] 258 258");
  EXPECT_EQ(Text(DecodePng(Png(PNG_COLOR_TYPE_PALETTE, 1, 2, {0b0100'0000}))),
            "u8[2, 2, 4] 1 2 3 9 4 5 6 255 1 2 3 9 4 5 6 255");
  EXPECT_EQ(Text(DecodePng(Png(PNG_COLOR_TYPE_GRAY, 8, 3, {1, 2, 3},
                               PNG_INTERLACE_ADAM7))),
            "u8[2, 3, 1] 1 2 3 1 2 3");
}

TEST(PngTest, KeepsEverySample) {
  for (const Scalar type : {Scalar::kU8, Scalar::kU16}) {
    for (int64_t channels = 1; channels <= 4; ++channels) {
      const Picture picture = {
          Make(type, {3, 5, channels}, {0, 7, 300, 99, 1})};
      EXPECT_EQ(Text(DecodePng(EncodePng(picture).value())), Text(picture));
    }
  }
}

TEST(JpegTest, KeepsTheColours) {
  for (const int64_t channels : {1, 3}) {
    const Picture picture = {Make(
        Scalar::kU8, {9, 17, channels},
        channels == 1 ? std::vector{90.0} : std::vector{200.0, 90.0, 9.0})};
    const Picture back = DecodeJpeg(EncodeJpeg(picture).value()).value();
    ASSERT_EQ(Describe(back.samples), Describe(picture.samples));
    for (int64_t i = 0; i < back.samples.size(); ++i) {
      EXPECT_NEAR(Elements(back.samples).Number(i),
                  Elements(picture.samples).Number(i), 2);
    }
  }
}

// The same coefficients, in several scans.
std::string Progressive(const std::string& file) {
  tjhandle codec = tj3Init(TJINIT_TRANSFORM);
  tjtransform transform = {.options = TJXOPT_PROGRESSIVE};
  unsigned char* data = nullptr;
  size_t size = 0;
  EXPECT_EQ(
      tj3Transform(codec, reinterpret_cast<const unsigned char*>(file.data()),
                   file.size(), 1, &data, &size, &transform),
      0);
  std::string result(data, data + size);
  tj3Free(data);
  tj3Destroy(codec);
  return result;
}

TEST(JpegTest, ReadsAProgressiveFileAsAPlainOne) {
  for (const int64_t channels : {1, 3}) {
    const std::string plain =
        EncodeJpeg({Make(Scalar::kU8, {9, 17, channels}, {1, 50, 200, 7})})
            .value();
    const std::string progressive = Progressive(plain);
    EXPECT_THAT(progressive, HasSubstr("\xFF\xC2"));  // Its frame's marker.
    EXPECT_EQ(Text(DecodeJpeg(progressive).value()), Text(DecodeJpeg(plain)));
  }
}

TEST(JpegTest, TurnsAPhotoUpright) {
  // Two rows of three, with the top left corner white.
  const std::string plain =
      EncodeJpeg({Make(Scalar::kU8, {2, 3, 1}, {255, 0, 0, 0, 0, 0})}).value();
  const std::array corners = {0, 2, 5, 3, 0, 1, 5, 4};
  for (int orientation = 1; orientation <= 8; ++orientation) {
    const std::string exif =
        "\xFF\xE1\0\x1E"
        "Exif\0\0MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0"s +
        static_cast<char>(orientation) + "\0\0"s;
    const Picture picture =
        DecodeJpeg(std::string(plain).insert(2, exif)).value();
    EXPECT_EQ(picture.height(), orientation < 5 ? 2 : 3);
    EXPECT_GT(Elements(picture.samples).Number(corners[orientation - 1]), 200)
        << orientation;
  }
}

TEST(DecodeTest, AnyTruncationIsAnError) {
  const Picture picture = {Make(Scalar::kU8, {9, 9, 3}, {1, 50, 200, 7})};
  const auto check = [](const std::string& file, auto decode) {
    for (size_t length = 0; length < file.size(); ++length) {
      EXPECT_FALSE(decode(file.substr(0, length)).ok()) << length;
    }
  };
  check(EncodeNpy(picture.samples).value(), DecodeNpy);
  check(EncodePng(picture).value(), DecodePng);
  check(EncodeJpeg(picture).value(), DecodeJpeg);
}

template <typename T>
std::string WithNotes(const T& result, const std::vector<std::string>& notes) {
  std::string text = Text(result);
  for (const std::string& note : notes) {
    text += "; " + note;
  }
  return text;
}

TEST(PictureArrayTest, FollowsTheDeclaration) {
  const Picture rgb = {Make(Scalar::kU8, {1, 2, 3}, {255, 0, 51, 0, 255, 0})};
  const auto read = [&](Scalar type, const std::vector<Extent>& declared) {
    std::vector<std::string> notes;
    return WithNotes(PictureToArray(rgb, type, declared, notes), notes);
  };
  const Extent h = {"H"};
  const Extent w = {"W"};
  EXPECT_EQ(read(Scalar::kU8, {h, w, {"C"}}), "u8[1, 2, 3] 255 0 51 0 255 0");
  EXPECT_EQ(read(Scalar::kI32, {{"C"}, h, w}), "i32[3, 1, 2] 255 0 0 255 51 0");
  EXPECT_EQ(read(Scalar::kF32, {{"3", 3}, {"Y"}, {"X"}}),
            "f32[3, 1, 2] 1 0 0 1 0.2 0");
  EXPECT_EQ(read(Scalar::kU8, {h, w}),
            "u8[1, 2] 82 150; converted colour to gray, since the parameter "
            "has no channels for colour (to keep it, declare u8[H, W, 3])");
  EXPECT_THAT(read(Scalar::kF32, {{"2", 2}, h, w}),
              HasSubstr("declare f32[4, H, W]"));
  EXPECT_EQ(read(Scalar::kU16, {h, w, {"4", 4}}),
            "u16[1, 2, 4] 65535 0 13107 65535 0 65535 0 65535; added an opaque "
            "alpha channel; scaled 0..255 to 0..65535");
  EXPECT_THAT(read(Scalar::kI8, {h, w}), HasSubstr("declare u8"));
  EXPECT_THAT(read(Scalar::kU8, {h}), HasSubstr(".npy"));
}

TEST(PictureArrayTest, GrayStoredAsColourStaysExact) {
  const std::vector<Extent> declared = {{"H"}, {"W"}};
  for (int level = 0; level < 256; ++level) {
    const auto read = [&](int64_t channels) {
      std::vector<std::string> notes;
      return Text(
          PictureToArray({Make(Scalar::kU8, {1, 1, channels}, {1.0 * level})},
                         Scalar::kF64, declared, notes));
    };
    EXPECT_EQ(read(3), read(1));
  }
}

TEST(PictureArrayTest, ScalesRoundsAndClamps) {
  const auto write = [](const Tensor& array, Channels channels,
                        const PictureLimits& limits) {
    std::vector<std::string> notes;
    return WithNotes(ArrayToPicture(array, channels, limits, notes), notes);
  };
  EXPECT_EQ(
      write(Make(Scalar::kF32, {1, 4}, {-1, 0.5, 2, NAN}), Channels::kNone, {}),
      "u8[1, 4, 1] 0 128 255 0; clamped 3 of 4 values to 0..1");
  EXPECT_EQ(write(Make(Scalar::kF32, {1, 1}, {1}), Channels::kNone,
                  {.default_bits = 16}),
            "u16[1, 1, 1] 65535");
  EXPECT_EQ(write(Make(Scalar::kU16, {2, 1, 2}, {257, 514, 9, 9}),
                  Channels::kFirst, {.max_bits = 8, .alpha = false}),
            "u8[1, 2, 1] 1 2; dropped the alpha channel; scaled 0..65535 to "
            "0..255");
}

class FilesTest : public ::testing::Test {
 protected:
  void SetUp() override {
    folder_ = fs::path(::testing::TempDir()) /
              ::testing::UnitTest::GetInstance()->current_test_info()->name();
    fs::create_directory(folder_);
    std::ofstream(folder_ / "old") << "old";
  }

  Destination To(const std::string& name) const {
    return Destination::Find(folder_ / name).value();
  }
  std::string Read(const std::string& name) const {
    return ReadFile(folder_ / name, 100).value();
  }
  ptrdiff_t FileCount() const {
    return std::distance(fs::directory_iterator(folder_), {});
  }

  fs::path folder_;
};

TEST_F(FilesTest, AFailureChangesNothing) {
  const std::vector<FileContents> files = {
      {To("old"), "new"}, {To("fresh"), "new"}, {To("/dev/full"), "new"}};
  EXPECT_THAT(WriteFiles(files).message(), HasSubstr("/dev/full"));
  EXPECT_EQ(Read("old"), "old");
  EXPECT_EQ(FileCount(), 1);
}

TEST_F(FilesTest, KeepsLinksAndPermissions) {
  fs::permissions(folder_ / "old", fs::perms::owner_all);
  fs::create_symlink("old", folder_ / "link");
  fs::create_symlink("later", folder_ / "dangling");
  EXPECT_TRUE(To("link").Collides(To("./old")));
  const std::vector<FileContents> files = {
      {To("link"), "a"}, {To("dangling"), "b"}, {To("/dev/null"), "c"}};
  ASSERT_TRUE(WriteFiles(files).ok());
  EXPECT_EQ(Read("old") + Read("later"), "ab");
  EXPECT_TRUE(fs::is_symlink(folder_ / "link"));
  EXPECT_EQ(fs::status(folder_ / "old").permissions(), fs::perms::owner_all);
  EXPECT_EQ(FileCount(), 4);
}

TEST_F(FilesTest, FindsWhatCannotBeWritten) {
  fs::create_symlink("loop", folder_ / "loop");
  for (const char* name : {"missing/x", "old/x", ".", "loop", "/dev/fd/999"}) {
    EXPECT_FALSE(Destination::Find(folder_ / name).ok()) << name;
  }
}

}  // namespace
}  // namespace heddle::arrays
