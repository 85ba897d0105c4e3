// Sources may include this; lanewise_host.h has declared its contents already.
