# For one GPU. The trainer chooses the precision.
#   accelerate launch --config_file trainers/accelerate/one_gpu.yaml -m hf_lowres train …
compute_environment: LOCAL_MACHINE
distributed_type: 'NO'
num_processes: 1
num_machines: 1
use_cpu: false
