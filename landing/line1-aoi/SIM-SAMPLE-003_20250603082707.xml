<?xml version='1.0' encoding='UTF-8'?>
<ViscomData version="1.0">
  <GlobalInformation>
    <Station>
      <Name>SIM-AOI-1</Name>
      <NameAOI>SIM-AOI-1</NameAOI>
    </Station>
    <Program>
      <InspectionPlanName>SIM-USB5_TOP</InspectionPlanName>
    </Program>
    <Inspection>
      <Date>
        <Begin>20250603</Begin>
        <End>20250603</End>
      </Date>
      <Time>
        <Begin>082707</Begin>
        <End>082735</End>
      </Time>
      <Duration>28</Duration>
    </Inspection>
    <Repair>
      <Date>
        <Begin>20250603</Begin>
        <End>20250603</End>
      </Date>
      <Time>
        <Begin>082757</Begin>
        <End>082809</End>
      </Time>
      <Duration>12</Duration>
      <PCBCount>2</PCBCount>
      <OperatorName>simulated</OperatorName>
      <Result>FAIL</Result>
    </Repair>
    <Window>
      <CountDefects>1</CountDefects>
    </Window>
  </GlobalInformation>
  <PCBInformation>
    <SinglePCB no="1">
      <Barcode>SIM-SAMPLE-003</Barcode>
      <Number>1</Number>
      <BadBoardStatus>0</BadBoardStatus>
      <Result>FAIL</Result>
    </SinglePCB>
    <SinglePCB no="2">
      <Barcode>SIM-SAMPLE-004</Barcode>
      <Number>2</Number>
      <BadBoardStatus>0</BadBoardStatus>
      <Result>PASS</Result>
    </SinglePCB>
  </PCBInformation>
  <ComponentInformation>
    <Window id="SOIC_U1">
      <WinID>U1-1</WinID>
      <WinType>SOIC</WinType>
      <PartNumber>SIM_SOIC</PartNumber>
      <PCBNumber>1</PCBNumber>
      <SolderjointNumber>0</SolderjointNumber>
      <Barcode>SIM-SAMPLE-003</Barcode>
      <Analysis>
        <Mode>Insufficient solder</Mode>
      </Analysis>
      <Result>
        <Type>1</Type>
        <ErrorDescription>Insufficient solder</ErrorDescription>
      </Result>
      <CADPosition>
        <X>630</X>
        <Y>500</Y>
      </CADPosition>
    </Window>
  </ComponentInformation>
</ViscomData>
