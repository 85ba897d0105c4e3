// hiprtc has declared its contents already.
