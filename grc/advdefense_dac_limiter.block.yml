id: advdefense_dac_limiter
label: DAC Limiter
category: '[Adversarial Defense]/1 Hide a Link'
flags: [python]

parameters:
- id: backoff_db
  label: Back-off (dB)
  dtype: float
  default: '12'
- id: length_tag
  label: Length tag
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
- ${ 0 <= backoff_db <= 100 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.dac_limiter(${backoff_db}, ${length_tag})
  callbacks:
  - set_backoff_db(${backoff_db})

documentation: |
  Keeps I and Q inside the ±1 of a radio's DAC. A Function Probe can read clipped, the count of clipped samples.

  Connect it straight to a UHD or Soapy sink, and leave a Soapy sink's length tag name empty. It then adds the zeros that push your last samples out of the driver.

  Input:
      Samples at unit power.

  Output:
      Samples for a radio sink, with their tags.

  Parameters:
      Back-off: the mean power under full scale. At 12 dB none of our waveforms clips.
      Length tag: the key of the tag that holds a burst's length.

file_format: 1
