# For several machines that share the output folder. On each, also give --machine_rank and
# --main_process_ip. num_processes counts all the machines' GPUs. The trainer chooses the precision.
#   accelerate launch --config_file trainers/accelerate/several_machines.yaml -m hf_lowres train …
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 2
main_process_port: 29500
rdzv_backend: static
same_network: true
gpu_ids: all
use_cpu: false
