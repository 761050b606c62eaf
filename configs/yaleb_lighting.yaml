# Rates by lighting subset on Extended Yale B: enrol under frontal light, and test under ever more oblique light.
# Give the Cropped Yale B folder or zip archive with --data.
dataset:
  kind: folder
  root: ../data/CroppedYale
  exclude: '*Ambient*'
  attributes: '(?P<light>A[-+]\d{3}E[-+]\d{2})'  # the light's azimuth and elevation
preprocess: {kind: resize, width: 84, height: 96}
protocol:
  kind: select
  gallery:  # subset 1: lights within 12° of the camera
    light: [
      A+000E+00, A+005E+10, A+005E-10, A+010E+00, A-005E+10, A-005E-10, A-010E+00,
    ]
  probes:
    subset2:  # up to 25°
      light: [
        A+000E+20, A+000E-20, A+010E-20, A+015E+20, A+020E+10, A+020E-10, A+025E+00,
        A-010E-20, A-015E+20, A-020E+10, A-020E-10, A-025E+00,
      ]
    subset3:  # up to 51°
      light: [
        A+000E+45, A+000E-35, A+020E-40, A+035E+15, A+035E+40, A+035E-20, A+050E+00,
        A-020E-40, A-035E+15, A-035E+40, A-035E-20, A-050E+00,
      ]
    subset4:  # up to 77°
      light: [
        A+035E+65, A+050E-40, A+060E+20, A+060E-20, A+070E+00, A+070E+45, A+070E-35,
        A-035E+65, A-050E-40, A-060E+20, A-060E-20, A-070E+00, A-070E+45, A-070E-35,
      ]
    subset5:  # beyond
      light: [
        A+000E+90, A+085E+20, A+085E-20, A+095E+00, A+110E+15, A+110E+40, A+110E+65,
        A+110E-20, A+120E+00, A+130E+20, A-085E+20, A-085E-20, A-095E+00, A-110E+15,
        A-110E+40, A-110E+65, A-110E-20, A-120E+00, A-130E+20,
      ]
method:
  - {kind: pca, dimensions: 100, vary: {drop_first: [0, 3]}}  # the first components are mostly lighting
  - lda
  - {kind: lda, label: tan_triggs+lda, preprocess: tan_triggs}
  - kind: pixels
    label: orientation
    metric: l2
    preprocess: [gamma, {kind: gradient_orientation, order: 2}, unit_length]
dimensions: all
metric: cosine
