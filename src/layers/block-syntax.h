#pragma once

// The markers of a topology that stand for several layers. Each is a LayerSyntax::parse.

#include "layers/layer-syntax.h"

namespace ossicle {

void ParseConvBlock(LayerLine& line, Signal input, ParseState& state);
void ParseAttention(LayerLine& line, Signal input, ParseState& state);
void ParseTransformerBlock(LayerLine& line, Signal input, ParseState& state);
void ParseConformerBlock(LayerLine& line, Signal input, ParseState& state);

}  // namespace ossicle
