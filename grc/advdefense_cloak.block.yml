id: advdefense_cloak
label: Cloak
category: '[Adversarial Defense]/Cloak'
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
- id: idle
  label: Send While Idle
  dtype: bool
  default: 'False'
  options: ['False', 'True']
  option_labels: ['No', 'Yes']
- id: length_tag
  label: Length Tag
  dtype: string
  default: packet_len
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

templates:
  imports: from gnuradio import advdefense
  make: advdefense.cloak(${key_file}, ${bandwidth}, idle=${idle}, length_tag=${length_tag})

documentation: |
  Sends any band-limited signal as frames of keyed noise, which an Uncloak turns back into that signal. It does not replace encryption.

  Input:
      Your transmitter's samples, at any level, centred on 0 Hz. A tx_eob tag, or a pause at the end of a length-tagged packet, ends a burst. The flowgraph stops if over 2% of the power lies outside the bandwidth.

  Output:
      Frames at the same sample rate and at unit power, for a DAC Limiter. A burst is rounded up to whole frames, and has tx_sob, tx_eob and a length tag on each frame. Of the input's tags only tx_time, tx_freq and tx_command pass.

  Parameters:
      Key File: from `advdefense keygen`. Only its path is saved with the flowgraph. There is no default.
      Bandwidth: the input's whole width over the sample rate, from 0.001 to 0.7. The output is about 1.3 times as wide.
      Send While Idle: keeps sending frames while there is no input, which hides when there is. A radio or a Throttle must follow.
      Length Tag: the tag that gives a packet's length in samples. A Soapy Sink needs the same name.

file_format: 1
