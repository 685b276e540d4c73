find_package(ZLIB REQUIRED)

ossicle_library(net
  SOURCES architectures.cc bundle.cc eesen-model.cc layer-line.cc layer.cc model-info.cc model.cc
          network.cc norm-layers.cc priors.cc recurrent-layer.cc scorer.cc speech-scorer.cc simple-layers.cc
          topology-parser.cc topology.cc window-layers.cc
  USES ossicle_compute ossicle_data ossicle_feat
  HIDES ZLIB::ZLIB)
