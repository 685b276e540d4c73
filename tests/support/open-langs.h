#pragma once

// Two langs with an open vocabulary, whose known words are "a", "ab" and "abb".

#include "lang/lang.h"

namespace ossicle {

inline Lang OpenLangOfLetters() {
  return {{.units = {"a", "b", "|"},
           .pronunciations = {{"<unk>:a", {1}},
                              {"<unk>:b", {2}},
                              {"<unk>:▁a", {1}},
                              {"<unk>:▁b", {2}},
                              {"a", {1}},
                              {"ab", {1, 2}},
                              {"abb", {1, 2, 2}}}},
          "|"};
}

inline Lang OpenLangOfPieces() {
  return {{.units = {"▁a", "b", "▁b"},
           .pronunciations = {{"<unk>:b", {2}},
                              {"<unk>:▁a", {1}},
                              {"<unk>:▁b", {3}},
                              {"a", {1}},
                              {"ab", {1, 2}},
                              {"abb", {1, 2, 2}}}},
          ""};
}

}  // namespace ossicle
