id: advdefense_uncloak
label: Uncloak
category: '[Adversarial Defense]/1 Hide a Link'
flags: [python]

parameters:
- id: key_file
  label: Key File
  dtype: file_open
  default: ''
- id: bandwidth
  label: Bandwidth
  dtype: float
  default: '0.35'
- id: station
  label: Station
  dtype: int
  default: '0'
  hide: ${ 'none' if station else 'part' }
- id: version
  label: Frame Version
  dtype: enum
  default: '2'
  options: ['2', '1']
  option_labels: ['2', 1 (old recordings)]
  hide: part

inputs:
- domain: stream
  dtype: complex

outputs:
- domain: stream
  dtype: complex

asserts:
- ${ len(key_file) > 0 }
- ${ 0.001 <= bandwidth <= 0.7 }
- ${ 0 <= station <= 255 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.uncloak(${key_file}, ${bandwidth}, station=${station}, version=${version})

documentation: |
  Finds the frames of a Cloak, and gives back the signal that went into it, for your receiver.

  Input:
      A radio's samples at any level, at the sender's sample rate. The frequency may be off by a quarter of the bandwidth, and the clock by 200 ppm.

  Output:
      The Cloak's input at its own level, plus noise, and without the channel's offsets and echoes. Each burst has a station tag, and each frame an snr_db tag. A weak frame comes out noisy. A lost frame becomes zeros, with a frame_lost tag. Between bursts, and under a wrong key, nothing comes out.

  Parameters:
      Key File: the sender's. Only its path is saved with the flowgraph.
      Bandwidth: exactly the sender's.
      Station: this end's number, from 1 to 255, whose own frames it drops; or 0 for none.
      Frame Version: 1 opens recordings from release 0.2.0.

file_format: 1
