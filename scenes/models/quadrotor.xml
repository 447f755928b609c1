<mujoco model="quadrotor">
  <option timestep="0.005" integrator="implicitfast" />
  <default>
    <default class="arm">
      <geom type="capsule" size="0.008" mass="0.05" />
    </default>
    <default class="rotor">
      <geom type="cylinder" size="0.06 0.003" mass="0.025" contype="0" conaffinity="0" rgba="0.2 0.2 0.25 1" />
    </default>
    <motor ctrlrange="0 5" />
  </default>
  <worldbody>
    <geom name="floor" type="plane" size="3 3 0.1" />
    <body name="frame" pos="0 0 0.025">
      <freejoint />
      <geom name="hull" type="box" size="0.06 0.04 0.025" mass="0.6" />
      <geom class="arm" fromto="0.12 0.12 0 -0.12 -0.12 0" />
      <geom class="arm" fromto="0.12 -0.12 0 -0.12 0.12 0" />
      <geom class="rotor" pos="0.12 0.12 0.015" />
      <geom class="rotor" pos="0.12 -0.12 0.015" />
      <geom class="rotor" pos="-0.12 -0.12 0.015" />
      <geom class="rotor" pos="-0.12 0.12 0.015" />
      <site name="center" />
      <site name="front_left" pos="0.12 0.12 0.015" />
      <site name="front_right" pos="0.12 -0.12 0.015" />
      <site name="rear_right" pos="-0.12 -0.12 0.015" />
      <site name="rear_left" pos="-0.12 0.12 0.015" />
    </body>
  </worldbody>
  <!-- An action is a thrust in newtons. The last element of a gear is the rotor's drag torque for each newton. -->
  <actuator>
    <motor name="front_left" site="front_left" gear="0 0 1 0 0 -0.02" />
    <motor name="front_right" site="front_right" gear="0 0 1 0 0 0.02" />
    <motor name="rear_right" site="rear_right" gear="0 0 1 0 0 -0.02" />
    <motor name="rear_left" site="rear_left" gear="0 0 1 0 0 0.02" />
  </actuator>
</mujoco>
