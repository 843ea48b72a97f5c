id: advdefense_frame_source
label: Frame Source
category: '[Adversarial Defense]/4 Framed Link'
flags: [python]

parameters:
- id: modulation
  label: Modulation
  dtype: string
  default: QPSK
  options: [GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16, APSK32]
- id: code_rate
  label: Code Rate
  dtype: enum
  default: '''2/3'''
  options: ['''2/3''', '''1/2''']
  option_labels: [2/3, 1/2]
- id: path
  label: File
  dtype: file_open
  default: ''
- id: frames
  label: Test Frames
  dtype: int
  default: '0'
  hide: ${ 'all' if path else 'none' }
- id: repeat
  label: Repeat
  dtype: int
  default: '1'
  hide: ${ 'none' if path else 'all' }

outputs:
- domain: stream
  dtype: byte

asserts:
- ${ modulation.upper().replace('-', '').replace('_', '').replace(' ', '') in 'GFSK CPFSK 8PSK PSK8 BPSK
  QPSK PAM4 4PAM QAM16 16QAM QAM64 64QAM GMSK MSK APSK16 16APSK APSK32 32APSK'.split() }
- ${ frames >= 0 }
- ${ repeat >= 1 }

templates:
  imports: from gnuradio import advdefense
  make: advdefense.frame_source(${modulation}, ${code_rate}, ${path}, frames=${frames}, repeat=${repeat})
  callbacks:
  - set_modulation(${modulation})

documentation: |
  Cuts a file, or the test sequence, into frames with a sequence number and a CRC.

  Output:
      Bits, one a byte, for a Transmitter with the same code rate. Each frame starts with a modulation tag.

  Parameters:
      Modulation: GFSK, CPFSK, 8PSK, BPSK, QPSK, PAM4, QAM16, QAM64, GMSK, APSK16 or APSK32. It sets how much a frame holds.
      Code Rate: 2/3 (128 states) or 1/2 (64 states). Both ends must agree.
      File: up to 4 GiB. Empty sends the test sequence.
      Test Frames: 0 is endless.
      Repeat: how often the file is sent. A later copy fills the gaps of an earlier one.

file_format: 1
