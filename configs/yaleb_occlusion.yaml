# Wright et al. 2009: sparse representation under pixel noise and occlusion, on Extended Yale B at 84×96.
# Give the Cropped Yale B folder or zip archive with --data.
dataset:
  kind: folder
  root: ../data/CroppedYale
  exclude: '*Ambient*'
  attributes: '(?P<light>A[-+]\d{3}E[-+]\d{2})'  # the light's azimuth and elevation
preprocess: {kind: subsample, width: 84, height: 96}  # `resize` would average the noise away
protocol:
  kind: select
  gallery:  # subsets 1 and 2: lights within 25° of the camera
    light: [
      A+000E+00, A+005E+10, A+005E-10, A+010E+00, A-005E+10, A-005E-10, A-010E+00,
      A+000E+20, A+000E-20, A+010E-20, A+015E+20, A+020E+10, A+020E-10, A+025E+00,
      A-010E-20, A-015E+20, A-020E+10, A-020E-10, A-025E+00,
    ]
  probes:
    subset3:  # up to 51°
      light: [
        A+000E+45, A+000E-35, A+020E-40, A+035E+15, A+035E+40, A+035E-20, A+050E+00,
        A-020E-40, A-035E+15, A-035E+40, A-035E-20, A-050E+00,
      ]
perturb:
  - {kind: pixel_noise, share: [0.3, 0.5, 0.7, 0.9]}
  - {kind: block, share: [0.1, 0.3, 0.5, 0.7]}  # `picture: FILE` pastes a picture of your own
method:
  - {kind: pixels, label: src, classifier: sparse, penalty: 0.001}
  - {kind: pixels, label: crc, classifier: collaborative}
  - {kind: pca, dimensions: 300, metric: mahalanobis_cosine}
  - kind: pixels
    label: orientation
    metric: l2
    preprocess: [despeckle, {kind: gradient_orientation, order: 2}, unit_length]
