# shellcheck shell=bash
# FreeType with a short main: maps its input and frees nothing.
needs libharfbuzz-bin fonts-dejavu-core fonts-cantarell
debian_source freetype
cmake_build freetype -DFT_DISABLE_{ZLIB,BZIP2,PNG,HARFBUZZ,BROTLI}=ON
# The package's own tools walk every glyph that a damaged font claims to have; this stops at eight.
cat >main.c <<'END'
#include <stdio.h>
#include <ft2build.h>
#include FT_FREETYPE_H
int main(int argc, char **argv) {
    FT_Library library;
    FT_Face face;
    if (argc != 2 || FT_Init_FreeType(&library) || FT_New_Face(library, argv[1], 0, &face))
        return 1;
    FT_Set_Pixel_Sizes(face, 0, 12);
    for (long glyph = 0; glyph < face->num_glyphs && glyph < 8; glyph++)
        if (!FT_Load_Glyph(face, glyph, FT_LOAD_DEFAULT))
            printf("%ld %ld\n", glyph, face->glyph->advance.x);
    return 0;
}
END
"$CC" -O2 -I_build/include -Iinclude -o glyphs main.c _build/libfreetype.a -lm
target glyphs '@@'
# The package has no fonts, so cut a few glyphs out of Debian's.
subset() {
    hb-subset "$(dpkg -L "$1" | grep "/$2\$")" --text="$3" --name-IDs=1,2 -o "$2" "${@:4}"
    seeds "$2"
}
subset fonts-dejavu-core DejaVuSans.ttf Ag --drop-tables+=MATH
subset fonts-dejavu-core DejaVuSansMono.ttf 0x
subset fonts-dejavu-core DejaVuSerif.ttf Qi --drop-tables+=MATH --no-hinting
subset fonts-cantarell Cantarell-Regular.otf Ag
